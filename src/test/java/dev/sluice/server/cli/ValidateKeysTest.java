package dev.sluice.server.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.Certificate;
import dev.sluice.api.RateLimiter;
import dev.sluice.support.io.Hashes;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ValidateKeysTest {
    private static final String RULES = """
            identity: {api-keys: {file: keys.yaml}}
            attributes: [orgs]
            rules:
              - name: plan
                per: [client, org]
                limits: 1/s
                overrides: [{match: {tier: [pro, plan1, trial-*]}, limits: 2/s}, {match: {client: acme}, limits: 3/s}]
            """;

    @TempDir
    Path folder;

    private String validate(String rules) throws IOException {
        StringWriter errors = new StringWriter();
        int code = Commands.run(
                List.of(),
                new PrintWriter(new StringWriter()),
                new PrintWriter(errors),
                "validate",
                Files.writeString(folder.resolve("rules.yaml"), rules).toString());
        return code + " " + errors.toString().replace(folder + "/", "").strip();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            client: ana, tier: Pro     | 1 keys.yaml:2: warning: the rules never name the tier "Pro"; did you mean "pro"?
            client: ana, tier: por     | 1 keys.yaml:2: warning: the rules never name the tier "por"; did you mean "pro"?
            client: ana, teir: pro     | 1 keys.yaml:2: warning: the rules never use the attribute "teir"; did you mean "tier"?
            client: ana, Org: a        | 1 keys.yaml:2: warning: the rules never use the attribute "Org"; did you mean "org"?
            client: Acme               | 1 keys.yaml:2: warning: the rules spell this client's name with other letter case
            client: acne, tier: free   | 0
            client: ana, tier: plan2   | 0
            client: ana, tier: trial-a | 0
            client: ana, orgs: a       | 0
            """)
    void aSlipInTheFileOfApiKeysIsReported(String key, String expected) throws IOException {
        Files.writeString(
                folder.resolve("keys.yaml"),
                "- {sha256: " + "a".repeat(64) + ", client: acme, org: a, tier: pro}\n- {sha256: " + "b".repeat(64)
                        + ", " + key + "}");
        assertThat(validate(RULES)).startsWith(expected);
    }

    @Test
    void theOnlyKeyMayHaveTheSlipOrBeEmpty() throws IOException {
        Files.writeString(
                folder.resolve("keys.yaml"),
                "- {sha256: " + HexFormat.of().formatHex(Hashes.sha256(new byte[0]))
                        + ", client: a, org: b, teir: pro}");
        assertThat(validate(RULES)).startsWith("1 keys.yaml:1:").contains("an empty key", "did you mean \"tier\"?");
    }

    @Test
    void aSlipInAClaimsNameIsReported() throws IOException {
        assertThat(
                        validate(
                                "identity: {jwt: {issuer: 'https://a.example', audience: a, claims: {teir: plan}}}\ntiers: [{name: free}]\nrules: [{name: a, limits: 1/s}]"))
                .startsWith("1 ")
                .contains("did you mean \"tier\"?");
    }

    @Test
    void aFileOfPublicKeysMustBeUsable() throws IOException {
        Certificate files = Certificate.forLocalhost(folder);
        String rules = "identity: {jwt: {keys: %s, issuer: a, audience: a}}\nrules: [{name: a, limits: 1/s}]";
        assertThat(validate(rules.formatted(files.certificate()))).isEqualTo("0 ");
        assertThat(validate(rules.formatted(files.key()))).startsWith("1 key.pem: there is no public key in it");
        String pem = Files.readString(Path.of(files.certificate()));
        Files.writeString(folder.resolve("cut.pem"), pem + pem.substring(0, 200));
        assertThat(validate(rules.formatted("cut.pem"))).startsWith("1 cut.pem: a key in it is cut off");
        assertThatThrownBy(() -> RateLimiter.embedded()
                        .rulesFile(folder.resolve("rules.yaml"))
                        .build())
                .hasMessageContaining("cut off");
    }
}
