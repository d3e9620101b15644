package dev.sluice.server.proxy;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Child;
import dev.sluice.Node;
import dev.sluice.Programs;
import dev.sluice.StartsServers;
import dev.sluice.Wire;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class BodiesIT extends StartsServers {
    private static final String JSON = "Content-Type: application/json";
    private static final String RULES = """
            rules:
              - {name: account, match: {path: /login}, per: body.user.name, limits: 1/h}
              - {name: site, limits: 1000/h, overrides: [{match: {path: /chat, body.model: big}, cost: 10}]}
              - {name: closed, match: {query.closed: "*"}, limits: 0/s}
              - {name: trial, match: {path: /trial}, per: body.name, limits: 1/h, shadow: true}
              - {name: session, match: {path: /cart}, per: cookie.session, limits: 1/h}
              - {name: bait, match: {path: /bait}, limits: 0/s}
              - {name: ban, match: {path: [/bait, /site/**]}, per: ip, limits: 1/h, count-when: {refused-by: bait}}
            """;

    private final int port = Child.freePort();

    private Node start(String... more) throws IOException {
        Stream<String> settings = Stream.of(
                Node.rules(RULES),
                "sluice.upstream=" + run(new Backend()).url(),
                "sluice.proxy-port=" + port,
                "sluice.max-body=1M",
                "sluice.usage-path=/site/usage",
                "-Dio.netty.leakDetection.level=paranoid");
        return run(new Node(Stream.concat(settings, Stream.of(more)).toArray(String[]::new)))
                .ready();
    }

    private static String login(String name, int padding) {
        return "{\"pad\": \"" + "x".repeat(padding) + "\", \"user\": {\"name\": \"" + name + "\"}}";
    }

    private Wire.Answer announce(String target, long bytes) {
        try (Wire wire = new Wire(port)) {
            return wire.send(Wire.request("POST", target, JSON, "Content-Length: " + bytes, "Expect: 100-continue"))
                    .read();
        }
    }

    private Wire.Answer chunked(String target, String body) {
        try (Wire wire = new Wire(port)) {
            wire.send(Wire.request("POST", target, JSON, "Transfer-Encoding: chunked"));
            for (int at = 0; at < body.length(); at += 999) {
                String chunk = body.substring(at, Math.min(at + 999, body.length()));
                wire.send(Integer.toHexString(chunk.length()) + "\r\n" + chunk + "\r\n");
            }
            return wire.send("0\r\n\r\n").read();
        }
    }

    @Test
    void aBodyIsReadOnlyWhenItIsNeededAndReachesTheBackendWhole() throws Exception {
        Node node = start();
        String large = login("ana", 900_000);
        assertThat(chunked("/login", large).body()).startsWith("/login " + large.length() + " ");
        assertThat(Wire.post(port, "/login", login("ana", 0), JSON).status()).isEqualTo(429);
        java.net.http.HttpClient http2 = java.net.http.HttpClient.newHttpClient();
        assertThat(http2.send(
                                java.net.http.HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + "/login"))
                                        .expectContinue(true)
                                        .header("Content-Type", "application/json")
                                        .POST(java.net.http.HttpRequest.BodyPublishers.ofString(login("ben", 200_000)))
                                        .build(),
                                java.net.http.HttpResponse.BodyHandlers.discarding())
                        .statusCode())
                .isEqualTo(200);

        assertThat(announce("/login", 10).status()).isEqualTo(100);
        assertThat(announce("/login?closed=1", 10).status()).isEqualTo(429);
        assertThat(announce("/login", 2 << 20).status()).isEqualTo(413);
        assertThat(chunked("/login", login("cy", 2 << 20)).status()).isEqualTo(413);
        long left = node.remaining("{'ip': '127.0.0.1', 'rules': ['site']}");
        assertThat(Wire.post(port, "/login", "ana", "Content-Type: text/plain").status())
                .isEqualTo(415);
        assertThat(node.remaining("{'ip': '127.0.0.1', 'rules': ['site']}")).isEqualTo(left - 1);
        assertThat(Wire.post(port, "/login", login("di", 0), JSON, "Connection: content-type")
                        .body())
                .contains("application/json");
        assertThat(Wire.post(port, "/login", "[".repeat(300), JSON).body()).contains("200 levels");

        String tooLong = login("cy", 2 << 20);
        for (String path : List.of("/trial", "/other")) {
            assertThat(chunked(path, tooLong).body()).startsWith(path + " " + tooLong.length() + " ");
            assertThat(Wire.post(port, path, "{", JSON).status()).isEqualTo(200);
        }

        assertThat(Stream.of(
                                "a=1; session=s1",
                                "session=\"%73%31\"",
                                "session=s2",
                                "session=s3; session=s4",
                                "session= \"s2\"",
                                "session=\"\\1632\"")
                        .map(cookies ->
                                Wire.get(port, "/cart", "Cookie: " + cookies).status()))
                .containsExactly(200, 429, 200, 400, 429, 400);
        assertThat(Wire.get(port, "/", "Cookie: session=s3; session=s4").status())
                .isEqualTo(200);

        for (int i = 0; i < 3; i++) {
            assertThat(node.get("/v1/forward-auth", "X-Forwarded-Uri: /login").status())
                    .isEqualTo(200);
        }
        assertThat(node.check("{'path': '/login', 'attributes': {'body.user.name': 'ana'}}")
                        .getBoolean("allowed"))
                .isFalse();
        assertThat(node.child().output())
                .containsOnlyOnce("\"account\" does not apply to requests from gateways")
                .doesNotContain("LEAK", "ERROR");
    }

    @Test
    void unfinishedBodiesTakeBoundedMemoryAndOthersAreStillServed() throws IOException {
        Node node = start("-Xmx96m");
        String start = Wire.request("POST", "/login", JSON, "Content-Length: 1000000") + " ".repeat(20_000);
        for (int i = 0; i < 150; i++) {
            run(new Wire(port, Programs.otherLoopback(2))).send(start);
        }

        assertThat(Wire.post(port, "/login", login("ana", 100_000), JSON).status())
                .isEqualTo(200);
        assertThat(node.child().output()).doesNotContain("Closing the connections", "OutOfMemory", "LEAK");
    }

    @Test
    void aBanOutlastsARestart(@TempDir Path state) throws IOException {
        String[] settings = {"sluice.state-dir=" + state, "quarkus.shutdown.delay=0"};
        Node first = start(settings);
        assertThat(Wire.get(port, "/bait").status()).isEqualTo(429);
        first.stop("TERM");

        start(settings);
        assertThat(Long.parseLong(Wire.get(port, "/site").headers().get("retry-after")))
                .isBetween(3_000L, 3_600L);
        assertThat(Wire.get(port, "/site/usage").status()).isEqualTo(429);
    }
}
