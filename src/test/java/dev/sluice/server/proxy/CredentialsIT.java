package dev.sluice.server.proxy;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Child;
import dev.sluice.Node;
import dev.sluice.StartsServers;
import dev.sluice.Wire;
import dev.sluice.support.io.Hashes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A client's credential goes no further than it must. */
class CredentialsIT extends StartsServers {
    private static final String KEY = "the-teams-own-key";

    private final int port = Child.freePort();

    private void start(String rules, String... more) throws IOException {
        Stream<String> settings = Stream.of(
                Node.rules(rules + "\nrules: [{name: r, limits: 100/s}]"),
                "sluice.upstream=" + run(new Backend()).url(),
                "sluice.proxy-port=" + port);
        run(new Node(Stream.concat(settings, Stream.of(more)).toArray(String[]::new)))
                .ready();
    }

    @ParameterizedTest
    @ValueSource(strings = {"X-Api-Key", "Authorization"})
    void aTeamsKeyNeverReachesTheProviderInAnyHeader(String providersHeader, @TempDir Path folder) throws IOException {
        Path keys = Files.writeString(
                folder.resolve("keys.yaml"),
                "- {client: search, sha256: " + HexFormat.of().formatHex(Hashes.sha256(KEY.getBytes(UTF_8))) + "}");
        start(
                "identity: {api-keys: {header: [Authorization, X-Api-Key], file: " + keys + "}}",
                "sluice.upstream-headers." + providersHeader + "=the-providers-key");

        assertThat(Stream.of("Authorization: Bearer " + KEY, "x-api-key: " + KEY))
                .allSatisfy(header -> assertThat(Wire.get(port, "/", header).body())
                        .contains("the-providers-key", "X-client-id=[search]")
                        .doesNotContain(KEY));
    }

    @Test
    void aCredentialThatNamesTheClientIsNotCopiedToXClientId() throws IOException {
        start("headers: {client: {header: X-Api-Key, from: anyone}}");

        assertThat(Wire.get(port, "/", "X-Api-Key: " + KEY).body())
                .containsOnlyOnce(KEY)
                .doesNotContain("X-client-id");
    }
}
