package dev.sluice.rules.identity;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.rules.RuleSet;
import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.rules.request.Request;
import dev.sluice.support.io.Hashes;
import dev.sluice.support.time.ManualClock;
import dev.sluice.support.time.Micros;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import org.jose4j.jws.JsonWebSignature;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ExpiryAndIssuersTest {
    private static final String KEY = "a-long-random-key";

    private final ManualClock clock = new ManualClock(Micros.of(Instant.parse("2027-03-01T00:00:00Z")));
    private final Credentials credentials = new Credentials(Runnable::run, Runnable::run, clock);

    @TempDir
    private Path folder;

    private RuleSet rules(String identity) {
        RuleSet rules = RuleSetReader.parse("{identity: {" + identity + "}, rules: [{name: r, limits: 1/s}]}");
        credentials.follow(rules);
        return rules;
    }

    private RuleSet withKey(String field) throws IOException {
        String hash = HexFormat.of().formatHex(Hashes.sha256(KEY.getBytes(UTF_8)));
        Path keys =
                Files.writeString(folder.resolve("keys.yaml"), "- {client: ana, sha256: " + hash + ", " + field + "}");
        return rules("api-keys: {header: Authorization, file: " + keys + "}");
    }

    private String client(RuleSet rules, String credential) {
        return credentials
                .identify(Request.EMPTY, rules, header -> "Bearer " + credential)
                .join()
                .get(Request.CLIENT);
    }

    @ParameterizedTest
    @CsvSource({
        "2027-03-01, 2027-03-02T00:00:00Z",
        "2027-03-01T10:00:00Z, 2027-03-01T10:00:00Z",
        "2027-03-01T10:00+02:00, 2027-03-01T08:00:00Z",
        "2027-03-01 10:00:00, 2027-03-01T10:00:00Z"
    })
    void aKeyIsAcceptedUntilItExpires(String expires, Instant end) throws IOException {
        RuleSet rules = withKey("expires: " + expires);

        clock.advanceTo(Micros.of(end) - 1);
        assertThat(client(rules, KEY)).isEqualTo("ana");
        clock.advance(1);
        assertThat(client(rules, KEY)).isNull();
    }

    @ParameterizedTest
    @ValueSource(strings = {"01/02/2027", "2027-02-30", "soon", "1800000000"})
    void anExpiryThatCannotBeReadIsAMistake(String expires) {
        assertThatThrownBy(() -> withKey("expires: " + expires)).hasMessageContaining("expires must be a date");
    }

    @ParameterizedTest
    @ValueSource(strings = {"expiry", "expires_at", "valid-until"})
    void anotherNameForTheExpiryIsReported(String name) throws IOException {
        assertThat(withKey(name + ": 2020-01-01").warnings())
                .singleElement()
                .asString()
                .contains("did you mean \"expires\"");
    }

    @Test
    void aTokenMayHaveAnyOfTheListedIssuers() throws Exception {
        org.jose4j.jwk.EllipticCurveJsonWebKey key =
                org.jose4j.jwk.EcJwkGenerator.generateJwk(org.jose4j.keys.EllipticCurves.P256);
        Path keys = Files.writeString(folder.resolve("keys.json"), key.toJson());
        RuleSet rules = rules("jwt: {keys: " + keys + ", issuer: [https://accounts.example, accounts.example]}");

        List<String> clients = new ArrayList<>();
        for (String issuer : List.of("https://accounts.example", "accounts.example", "other.example")) {
            JsonWebSignature token = new JsonWebSignature();
            token.setAlgorithmHeaderValue("ES256");
            token.setKey(key.getPrivateKey());
            token.setPayload("{\"sub\": \"ana\", \"iss\": \"" + issuer + "\"}");
            clients.add(client(rules, token.getCompactSerialization()));
        }
        assertThat(clients).containsExactly("ana", "ana", null);
    }
}
