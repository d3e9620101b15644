package dev.sluice.rules.identity;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Child;
import dev.sluice.Node;
import dev.sluice.support.io.Hashes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import org.jose4j.jwk.PublicJsonWebKey;
import org.jose4j.jwk.RsaJwkGenerator;
import org.jose4j.keys.HmacKey;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class IdentityIT {
    private static final String RULES = """
            rules:
              - {name: anonymous, except: {client: "*"}, limits: 0/s, status: 401}
              - {name: plan, limits: 1/h, overrides: [{match: {tier: pro}, limits: 2/h}]}
            """;

    private static int status(Node node, String token) {
        return node.get("/data", "Authorization: Bearer " + token).status();
    }

    @Test
    void onlyAValidTokenSpendsItsPlan() throws Exception {
        try (Issuer issuer = new Issuer();
                Node node = new Node(Node.rules(issuer.identity() + RULES)).ready()) {
            PublicJsonWebKey rsa = issuer.key("RS256");
            for (String bad : List.of(
                    "nonsense",
                    Issuer.sign("none", rsa.getKeyId(), null, Issuer.claims("RS256")),
                    Issuer.sign(
                            "HS256",
                            rsa.getKeyId(),
                            new HmacKey(rsa.getPublicKey().getEncoded()),
                            Issuer.claims("RS256")),
                    Issuer.sign(
                            "RS256",
                            rsa.getKeyId(),
                            RsaJwkGenerator.generateJwk(2048).getPrivateKey(),
                            Issuer.claims("RS256")),
                    issuer.token(
                            "RS256",
                            Issuer.claims("RS256").put("exp", Instant.now().getEpochSecond() - 1)),
                    issuer.token("RS256", Issuer.claims("RS256").put("iss", "other")),
                    issuer.token("RS256", Issuer.claims("RS256").put("aud", "other")))) {
                assertThat(status(node, bad)).isEqualTo(401);
            }
            assertThat(node.get("/data", "X-Client-Id: RS256").headers()).containsEntry("www-authenticate", "Bearer");
            for (String algorithm : List.of("RS256", "ES256", "EdDSA")) {
                String token = issuer.token(algorithm, Issuer.claims(algorithm));
                assertThat(node.get("/data", "Authorization: Bearer " + token).body())
                        .contains(algorithm);
                assertThat(node.get("/v1/forward-auth", "X-Forwarded-Uri: /", "Authorization: Bearer " + token)
                                .status())
                        .isEqualTo(200);
                assertThat(status(node, token)).isEqualTo(429);
            }
            issuer.add("RS256", RsaJwkGenerator.generateJwk(2048));
            String rotated = issuer.token("RS256", Issuer.claims("later"));
            Child.eventually(() -> status(node, rotated) == 200);
        }
    }

    @Test
    void untilTheFirstKeysArriveATokenGets503() throws Exception {
        try (Issuer issuer = new Issuer()) {
            issuer.breakKeys(true);
            String token = issuer.token("RS256", Issuer.claims("ana"));
            try (Node node = new Node(Node.rules(issuer.identity() + RULES)).ready()) {
                assertThat(status(node, token)).isEqualTo(503);
                assertThat(node.get("/data").body()).isEqualTo("{\"error\":\"Unauthorized\"}");
                issuer.breakKeys(false);
                Child.eventually(() -> status(node, token) == 200);
            }
        }
    }

    @Test
    void aKeyServerThatTricklesHoldsUpNeitherStartUpNorLaterFetches() throws Exception {
        try (Issuer issuer = new Issuer()) {
            issuer.trickle(true);
            String token = issuer.token("RS256", Issuer.claims("ana"));
            try (Node node = new Node(Node.rules(issuer.identity() + RULES)).ready()) {
                assertThat(node.child().output()).contains("not complete within 5 seconds");
                issuer.trickle(false);
                Child.eventually(() -> status(node, token) == 200);
            }
        }
    }

    private static String entry(String key, String client) {
        return "- {sha256: " + HexFormat.of().formatHex(Hashes.sha256(key.getBytes(UTF_8))) + ", client: " + client
                + ", tier: pro}\n";
    }

    @Test
    void apiKeysReloadAndABadFileKeepsTheOldOnes(@TempDir Path folder) throws IOException {
        Path keys = Files.writeString(folder.resolve("keys.yaml"), entry("first", "acme"));
        Path rules = Files.writeString(
                folder.resolve("rules.yaml"), "identity: {api-keys: {header: X-Api-Key, file: keys.yaml}}\n" + RULES);
        try (Node node = new Node("sluice.rules=" + rules).ready()) {
            assertThat(node.get("/data", "X-Api-Key: first").body()).contains("acme");
            assertThat(node.get("/data", "X-Api-Key: second").status()).isEqualTo(401);
            Files.writeString(keys, "- {sha256: my-secret, client: acme}");
            Child.eventually(() -> node.child().output().contains("keys.yaml:1: sha256 must be"));
            assertThat(node.child().output()).doesNotContain("my-secret");
            assertThat(node.get("/data", "X-Api-Key: first").status()).isEqualTo(200);
            Files.writeString(keys, entry("second", "globex"));
            Child.eventually(() -> node.get("/data", "X-Api-Key: second").status() == 200);
            assertThat(node.get("/data", "X-Api-Key: first").status()).isEqualTo(401);
        }
    }
}
