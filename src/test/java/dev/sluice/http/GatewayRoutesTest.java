package dev.sluice.http;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Child;
import dev.sluice.Wire;
import dev.sluice.server.grpc.EnvoyRoute;
import io.quarkus.test.junit.QuarkusTest;
import io.restassured.RestAssured;
import io.restassured.path.json.JsonPath;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.yaml.snakeyaml.Yaml;

@QuarkusTest
class GatewayRoutesTest extends ServiceTest {
    private static final String URI = "X-Forwarded-Uri: /data";

    @Test
    void forwardAuthAnswersLikeDataOnTheSameCounters() {
        data("ana");
        data("ana");
        Wire.Answer admitted = raw("/v1/forward-auth", URI, "X-Client-Id: ana");
        Wire.Answer refused = raw("/v1/forward-auth", URI, "X-Client-Id: ana");
        assertThat(admitted.status() + admitted.body()).isEqualTo("200");
        assertThat(admitted.headers()).containsEntry("ratelimit", "\"default\";a=0;w=10");
        assertThat(refused.status() + refused.body()).isEqualTo("429{\"error\":\"Too many requests\"}");
        assertThat(refused.headers()).containsEntry("retry-after", "10");
    }

    @Test
    void authRequestEscapesADeleteCharacterInAMessage() {
        rules("rules: [{name: r, limits: 0/m, message: \"a\\x7fb\"}]");
        assertThat(raw("/v1/auth-request", URI).headers()).containsEntry("x-sluice-body", "{\"error\":\"a\\u007fb\"}");
    }

    @Test
    void authRequestPutsEveryRefusalInHeadersOfA403() {
        rules("rules: [{name: r, limits: 1/m, status: 402, message: Zoë pays, max-counters: 1}]");
        assertThat(raw("/v1/auth-request", URI).status()).isEqualTo(200);
        assertThat(Stream.of(
                        raw("/v1/auth-request", URI),
                        raw("/v1/auth-request"),
                        raw("/v1/auth-request", URI, "X-Client-Id: ben")))
                .allMatch(answer -> answer.status() == 403 && answer.body().isEmpty())
                .extracting(answer -> answer.headers().get("x-sluice-status")
                        + answer.headers().get("x-sluice-body"))
                .containsExactly(
                        "402{\"error\":\"Zo\\u00eb pays\"}",
                        "400{\"error\":\"X-Forwarded-Uri is missing\"}",
                        "503{\"error\":\"The rate limiter has no room for more counters\"}");
    }

    @Test
    void theForwardedHeadersDescribeTheRequest() {
        rules("rules: [{name: r, limits: 0/s, match: {method: POST, path: /é/*, host: example.com, ip: 203.0.113.7}}]");
        String path = new String("/é/1?x".getBytes(UTF_8), ISO_8859_1);
        assertThat(raw(
                                "/v1/forward-auth",
                                "X-Forwarded-Method: POST",
                                "X-Forwarded-Uri: " + path,
                                "X-Forwarded-Host: Example.com:443",
                                "X-Forwarded-For: 6.6.6.6, 203.0.113.7")
                        .status())
                .isEqualTo(429);
    }

    @ParameterizedTest
    @ValueSource(strings = {"%", "/%zz/%", "/../..", "*", "http://", "//\u00ff\u00fe", "/%00/%c0%af", "?", "/a b|{}"})
    void aMalformedUriIsDecidedLikeAnyOther(String uri) {
        rules("rules: [{name: r, limits: 9/s, match: {path: /**}}]");
        assertThat(raw("/v1/forward-auth", "X-Forwarded-Uri: " + uri).headers()).containsKey("ratelimit");
        assertThat(raw(uri.replace(" ", "")).status()).isIn(400, 404);
    }

    @ParameterizedTest
    @ValueSource(strings = {"/data", "/v1/forward-auth", "/v1/auth-request"})
    void aRequestWaitsForRoomAndOneThatHangsUpLeavesTheQueue(String route) {
        rules("rules: [{name: r, limits: 1/s, queue: {wait: 5s, size: 5}}]");
        assertThat(raw(route, URI).status()).isEqualTo(200);
        try (Wire patient = new Wire(RestAssured.port)) {
            try (Wire impatient = new Wire(RestAssured.port)) {
                impatient.send(Wire.request("GET", route, URI));
                Child.eventually(() -> limiter.waiting() == 1);
                patient.send(Wire.request("GET", route, URI));
                Child.eventually(() -> limiter.waiting() == 2);
            }
            Child.eventually(() -> limiter.waiting() == 1);
            at(1);
            assertThat(patient.read().headers())
                    .containsEntry("ratelimit", "\"r\";a=0;w=1")
                    .doesNotContainKey("retry-after");
        }
    }

    @Test
    void ingressNginxDescribesARequestThatAClientCannotReplace() {
        rules("rules: [{name: r, limits: 0/s, match: {method: POST, path: /login, host: example.com}}]");
        Function<String, String> status = headers -> raw("/v1/auth-request", "X-Original-Method: POST", headers)
                .headers()
                .get("x-sluice-status");
        assertThat(Stream.of(
                                "X-Original-URL: https://example.com/login?a",
                                "X-Original-URL: https://example.com:?/login\r\nX-Forwarded-Method: GET\r\nX-Forwarded-Host: other",
                                "X-Original-URL: https://example.com/login\r\n" + URI)
                        .map(status))
                .containsExactly("429", "429", "400");
        assertThat(raw("/v1/forward-auth", URI, "X-Original-URL: https://example.com/login")
                        .status())
                .isEqualTo(200);
    }

    @ParameterizedTest
    @ValueSource(strings = {"/v1/ext-authz", "/v1/forward-auth"})
    void envoyAppendsThePathWhichLeadsToNoOtherRoute(String prefix) {
        rules("rules: [{name: r, limits: 0/s, match: {method: GET, path: [/login, /q/**], host: localhost}}]");
        assertThat(Stream.of("/login?%zz", "/../../q/health", "/%6cogin", "/other", "/%zz")
                        .map(path -> raw(prefix + path, URI).status()))
                .containsExactly(429, 429, 429, 200, 200);
    }

    @Test
    void traefikGetsBackTheHostThatItsFileRemoves() throws IOException {
        Map<String, Object> yaml = new Yaml().load(Files.readString(Path.of("src/main/gateways/traefik.yaml")));
        JsonPath file = new JsonPath(new JsonObject(yaml).encode()).setRootPath("http.middlewares.sluice.forwardAuth");
        String target = file.getString("address").replaceFirst("http://[^/]+", "");
        assertThat(file.getList("authResponseHeaders", String.class)).containsExactly("X-Forwarded-Host");
        assertThat(raw(target, URI, "X-Forwarded-Host: shop.example").headers())
                .containsEntry("x-forwarded-host", "shop.example");
    }

    @Test
    void aGrpcAnswerOverHttp1HasItsStatus() {
        for (String connection : List.of("keep-alive", "close")) {
            String question = "\0\0\0\0\15\12\1d\22\10\12\6\12\1k\22\1v";
            Wire.Answer answer = Wire.post(
                    RestAssured.port,
                    EnvoyRoute.PATH,
                    question,
                    "Content-Type: application/grpc",
                    "Connection: " + connection);
            assertThat(answer.headers()).containsEntry("grpc-status", "0");
        }
    }
}
