package dev.sluice.rules.identity;

import static io.restassured.RestAssured.given;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Child;
import dev.sluice.Node;
import dev.sluice.Programs;
import dev.sluice.StartsServers;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Tokens from oidc-provider, whose keys Sluice finds by discovery. */
class RealIssuerIT extends StartsServers {
    private static final String API = "https://api.example";

    private final int port = Child.freePort();
    private Child issuer;

    @BeforeEach
    void startIssuer() {
        issuer = run(Programs.nodeScript("issuer.mjs", "" + port)).awaitPort(port);
    }

    private Node node(String jwt, String... settings) {
        String rules = Node.rules("""
                identity: {jwt: {%s, issuer: 'http://127.0.0.1:%d', claims: {tier: roles}}}
                rules:
                  - {name: anonymous, except: {client: "*"}, limits: 0/s, status: 401}
                  - {name: plan, limits: 1/h, overrides: [{match: {tier: pro}, limits: 2/h}]}
                """.formatted(jwt, port));
        return run(new Node(Stream.concat(Stream.of(rules), Stream.of(settings)).toArray(String[]::new)))
                .ready();
    }

    private String keys() {
        return "keys: 'http://127.0.0.1:" + port + "/jwks'";
    }

    private String token(String algorithm, String audience) {
        return given().auth()
                .preemptive()
                .basic(algorithm, "secret")
                .formParams("grant_type", "client_credentials", "resource", audience)
                .post("http://127.0.0.1:" + port + "/token")
                .then()
                .statusCode(200)
                .extract()
                .path("access_token");
    }

    private static int status(Node node, String token) {
        return node.get("/data", "Authorization: Bearer " + token).status();
    }

    @Test
    void eachAlgorithmGetsThePlanOfItsRoles() {
        for (Node node : List.of(node(keys() + ", audience: " + API), node("audience: [web, '" + API + "']"))) {
            for (String algorithm : List.of("RS256", "ES256", "Ed25519")) {
                String token = token(algorithm, API);
                assertThat(IntStream.range(0, 3).map(i -> status(node, token)))
                        .as(algorithm)
                        .containsExactly(200, 200, 429);
            }
        }
    }

    @Test
    void theFirstTokenAfterARotationIsAccepted() {
        Node node = node(keys() + ", audience: " + API);
        assertThat(status(node, token("RS256", API))).isEqualTo(200);
        issuer.signal("HUP");
        Child.eventually(() -> issuer.output().contains("rotated"));
        assertThat(status(node, token("ES256", API))).isEqualTo(200);
    }

    @Test
    void aTokenForAnotherApplicationIsRejectedAndTheReasonIsTold() {
        Node node = node(keys(), "sluice.decision-log=-");
        String token = token("RS256", "https://other.example");
        assertThat(status(node, token)).isEqualTo(401);
        assertThat(node.metric("sluice_tokens_rejected_total{reason=\"audience\""))
                .isEqualTo(1);
        Child.eventually(() -> node.child().output().contains("\"tokenRejected\":\"audience\""));
        assertThat(node.child().output())
                .contains("its audience is \"https://other.example\"")
                .doesNotContain(token);
    }
}
