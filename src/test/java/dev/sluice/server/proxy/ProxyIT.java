package dev.sluice.server.proxy;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Certificate;
import dev.sluice.Child;
import dev.sluice.Load;
import dev.sluice.Node;
import dev.sluice.Programs;
import dev.sluice.RedisServer;
import dev.sluice.Wire;
import dev.sluice.rules.identity.Issuer;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpClientOptions;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServer;
import io.vertx.core.http.HttpServerOptions;
import io.vertx.core.http.HttpVersion;
import io.vertx.core.http.WebSocket;
import io.vertx.core.http.WebSocketClientOptions;
import io.vertx.core.net.PemKeyCertOptions;
import io.vertx.core.net.PemTrustOptions;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ProxyIT {
    private static final String OPEN = "rules: [{name: a, limits: 10000/s}]";

    private final int port = Child.freePort();
    private final Backend backend = new Backend();

    ProxyIT() throws IOException {}

    @AfterEach
    void stopBackend() {
        backend.close();
    }

    private static Node proxy(int port, String upstream, String... settings) {
        return new Node(Map.of("SLUICE_UPSTREAM", upstream, "SLUICE_PROXY_PORT", "" + port), settings);
    }

    private Node proxy(String... settings) {
        return proxy(port, backend.url(), settings).ready();
    }

    private HttpRequest.Builder to(String path) {
        return HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path))
                .timeout(Duration.ofMinutes(2));
    }

    @Test
    void withNoRulesFileInventedNamesGetThreeRequests() {
        try (Node node = proxy()) {
            assertThat(IntStream.range(0, 4)
                            .map(i -> Wire.get(port, "/q/health", "X-Client-Id: c" + i)
                                    .status()))
                    .containsExactly(200, 200, 200, 429);
            assertThat(backend.requests).hasValue(3);
            assertThat(node.child().output()).doesNotContain("ERROR");
        }
    }

    @Test
    void theBackendHearsOnlyWhatIsTrueAboutTheClient() throws Exception {
        try (Issuer issuer = new Issuer();
                Node node = proxy(Node.rules(issuer.identity() + "headers: {tenant: X-Tenant}\n" + OPEN))) {
            Wire.Answer answer = Wire.get(
                    port,
                    "/a%2Fb?c=d",
                    "Authorization: Bearer " + issuer.token("RS256", Issuer.claims("ana")),
                    "Connection: X-Client-Id, X-Forwarded-For, X-Hop",
                    "X-Hop: forged",
                    "X-Client-Id: forged",
                    "X_Client_Id: forged",
                    "X-Tenant: forged",
                    "X-Forwarded-For: forged",
                    "X-Forwarded-Host: forged");
            assertThat(answer.body())
                    .contains(
                            "/a%2Fb?c=d",
                            "Bearer",
                            "X-client-id=[ana]",
                            "X-forwarded-for=[127.0.0.1]",
                            "X-forwarded-host=[localhost]",
                            "X-forwarded-proto=[http]")
                    .doesNotContain("forged");
            assertThat(answer.headers()).containsKey("ratelimit");
            assertThat(node.child().output()).doesNotContain("ERROR");
        }
    }

    @Test
    void aSmuggledOrUnfinishedRequestNeverReachesTheBackend() {
        String hidden = Wire.request("GET", "/hidden");
        try (Node node = proxy(Node.rules(OPEN))) {
            for (String bad : List.of(
                    "GET /headers-that-never-end HTTP/1.1\r\n",
                    Wire.request("POST", "/", "Content-Length: 0", "Content-Length: " + hidden.length()) + hidden,
                    Wire.request("POST", "/", "Transfer-Encoding: identity") + hidden,
                    Wire.request("POST", "/", "Transfer-Encoding: chunked, gzip") + "0\r\n\r\n" + hidden,
                    Wire.request("POST", "/", "Transfer-Encoding: chunked") + "zz\r\n\r\n" + hidden)) {
                try (Wire wire = new Wire(port)) {
                    assertThat(wire.send(bad).awaitClose()).isTrue();
                }
            }
            assertThat(Wire.post(port, "/", hidden, "Connection: Content-Length")
                            .body())
                    .startsWith("/ " + hidden.length());
            assertThat(backend.requests).hasValue(1);
            assertThat(node.child().output()).doesNotContain("ERROR");
        }
    }

    @Test
    void ofAHundredWrongPasswordsFiveReachTheBackend() {
        try (RedisServer redis = new RedisServer().start();
                Node node = proxy(
                        Node.rules("rules: [{name: a, limits: 5/15m, count-when: {status: 401}}]"),
                        RedisServer.hosts(redis),
                        "sluice.store-timeout=20s")) {
            assertThat(IntStream.range(0, 20).map(i -> Wire.get(port, "/right").status()))
                    .containsOnly(200);
            List<Wire> guesses =
                    Stream.generate(() -> new Wire(port)).limit(100).toList();
            guesses.forEach(wire -> wire.send(Wire.request("GET", "/wrong")));
            assertThat(guesses.stream()
                            .filter(wire -> wire.read().status() == 401)
                            .count())
                    .isEqualTo(5);
            guesses.forEach(Wire::close);
            assertThat(backend.requests).hasValue(25);
            assertThat(node.child().output()).doesNotContain("ERROR");
        }
    }

    @Test
    void theBackendReportsACostThatTheClientDoesNotSee() {
        try (Node node =
                proxy(Node.rules("rules: [{name: a, cost: reported, limits: 1000/h}, {name: b, limits: 5/h}]"))) {
            assertThat(Wire.get(port, "/cost").headers()).doesNotContainKey("x-sluice-cost");
            assertThat(Wire.get(port, "/cost").status()).isEqualTo(200);
            assertThat(Wire.get(port, "/cost").status()).isEqualTo(429);
            assertThat(node.remaining("{'ip': '127.0.0.1', 'rules': ['b']}")).isEqualTo(3);
        }
    }

    @Test
    void onThreeNodesTheBackendNeverSeesASixthRequest() {
        String rules = Node.rules("rules: [{name: a, algorithm: in-flight, limits: 5, timeout: 10s}]");
        List<Integer> ports = List.of(port, Child.freePort(), Child.freePort());
        try (RedisServer redis = new RedisServer().start()) {
            List<Node> nodes = ports.stream()
                    .map(own -> proxy(
                            own,
                            backend.url(),
                            rules,
                            RedisServer.hosts(redis),
                            "sluice.store-timeout=20s",
                            "sluice.upstream-timeout=2s"))
                    .toList();
            try {
                nodes.forEach(Node::ready);
                Node reader = nodes.get(0);
                // A cold node's first connection to the backend can take longer than the timeout.
                ports.forEach(own -> Child.eventually(() -> Wire.get(own, "/").status() == 200));
                Child.eventually(() -> reader.remaining("{'ip': '127.0.0.1'}") == 5);
                backend.requests.set(0);
                for (String ending : List.of("hang-up", "crash", "timeout", "kill")) {
                    List<Wire> held = IntStream.range(0, 5)
                            .mapToObj(i -> new Wire(ports.get(i % 3))
                                    .send(Wire.request("POST", ending.equals("crash") ? "/crash" : "/hold")))
                            .toList();
                    Child.eventually(() -> backend.working.get() == 5);
                    switch (ending) {
                        case "hang-up" -> held.forEach(Wire::close);
                        case "timeout" ->
                            assertThat(held.stream()
                                            .map(wire -> wire.read().status())
                                            .toList())
                                    .containsOnly(504);
                        case "kill" -> nodes.get(2).stop("KILL");
                        default -> {}
                    }
                    assertThat(IntStream.range(0, 10)
                                    .map(i ->
                                            Wire.get(ports.get(i % 2), "/hold").status()))
                            .containsOnly(429);
                    backend.go.release(5);
                    Child.eventually(() -> reader.remaining("{'ip': '127.0.0.1'}") == 5);
                    held.forEach(Wire::close);
                }
                assertThat(backend.mostAtOnce).hasValue(5);
                assertThat(backend.requests).hasValue(20);
            } finally {
                nodes.forEach(Node::close);
            }
        }
    }

    @Test
    void aBackendThatIsDownGives502AndItsSlotBack() {
        try (Node node = proxy(
                        port,
                        "http://127.0.0.1:" + Child.freePort(),
                        Node.rules("rules: [{name: a, algorithm: in-flight, limits: 1}]"))
                .ready()) {
            assertThat(Wire.get(port, "/").status()).isEqualTo(502);
            assertThat(Wire.post(port, "/", "body").body()).isEqualTo("{\"error\":\"The backend cannot be reached\"}");
            assertThat(node.child().output()).contains("A request to the backend failed");
        }
    }

    @Test
    @Tag("long")
    void aGigabytePassesEachWayInASmallHeap() throws Exception {
        try (Node node = proxy("-Xmx128m")) {
            HttpResponse<InputStream> response = HttpClient.newBuilder()
                    .version(HttpClient.Version.HTTP_1_1)
                    .build()
                    .send(
                            to("/as-much")
                                    .POST(HttpRequest.BodyPublishers.ofByteArrays(
                                            Collections.nCopies(1 << 10, new byte[1 << 20])))
                                    .build(),
                            HttpResponse.BodyHandlers.ofInputStream());
            assertThat(response.body().transferTo(OutputStream.nullOutputStream()))
                    .isEqualTo(1L << 30);
            assertThat(node.peakMegabytes()).isLessThan(400);
        }
    }

    @Test
    void eventsArriveAsTheyAreSentEvenDuringAShutdown() throws Exception {
        try (Node node = proxy("quarkus.shutdown.delay=0")) {
            Iterator<String> events = HttpClient.newHttpClient()
                    .send(to("/events").build(), HttpResponse.BodyHandlers.ofLines())
                    .body()
                    .iterator();
            assertThat(events.next()).isEqualTo("data: 0");
            node.child().signal("TERM");
            Child.eventually(() -> Wire.get(port, "/").status() == 503);
            backend.go.release(2);
            assertThat(events.next()).isEqualTo("data: 1");
            assertThat(events.hasNext()).isFalse();
            assertThat(node.child().exitCode()).isZero();
        }
    }

    private static <T> T join(Future<T> future) {
        return future.toCompletionStage()
                .toCompletableFuture()
                .orTimeout(60, TimeUnit.SECONDS)
                .join();
    }

    @Test
    void webSocketsHttp2AndTrailersWorkWithTlsOnBothSides(@TempDir Path folder) {
        Certificate tls = Certificate.forLocalhost(folder);
        Vertx vertx = Vertx.vertx();
        HttpServer secure = join(vertx.createHttpServer(new HttpServerOptions()
                        .setSsl(true)
                        .setKeyCertOptions(new PemKeyCertOptions()
                                .setCertPath(tls.certificate())
                                .setKeyPath(tls.key())))
                .webSocketHandler(socket -> socket.textMessageHandler(text -> socket.writeTextMessage("echo " + text)))
                .requestHandler(request -> request.body()
                        .onSuccess(body -> request.response()
                                .setChunked(true)
                                .putTrailer("X-Sluice-Cost", "7")
                                .end(body
                                        + request.getHeader("X-Forwarded-Proto")
                                        + (request.authority().port() == port ? " for the proxy" : ""))))
                .listen(0, "127.0.0.1"));
        PemTrustOptions trust = new PemTrustOptions().addCertPath(tls.certificate());
        try (Node node = proxy(
                        port,
                        "https://localhost:" + secure.actualPort(),
                        Node.rules(
                                "rules: [{name: a, algorithm: in-flight, limits: 2}, {name: b, cost: reported, limits: 10/h}]"),
                        "sluice.upstream-ca=" + tls.certificate(),
                        "sluice.proxy-certificate=" + tls.certificate(),
                        "sluice.proxy-key=" + tls.key())
                .ready()) {
            var http2 = vertx.createHttpClient(new HttpClientOptions()
                    .setSsl(true)
                    .setUseAlpn(true)
                    .setProtocolVersion(HttpVersion.HTTP_2)
                    .setTrustOptions(trust));
            String answer =
                    join(http2.request(HttpMethod.POST, port, "localhost", "/").compose(request -> {
                        request.setChunked(true).write("over ");
                        request.end();
                        return request.response()
                                .compose(response -> response.body()
                                        .map(body -> response.version() + " " + body
                                                + response.trailers().size()));
                    }));
            assertThat(answer).isEqualTo("HTTP_2 over https0");
            assertThat(node.remaining("{'ip': '127.0.0.1', 'rules': ['b']}")).isEqualTo(3);

            var sockets = vertx.createWebSocketClient(
                    new WebSocketClientOptions().setSsl(true).setTrustOptions(trust));
            WebSocket socket = join(sockets.connect(port, "localhost", "/"));
            Promise<String> echo = Promise.promise();
            socket.textMessageHandler(echo::complete).writeTextMessage("hello");
            String echoed = join(echo.future());
            assertThat(echoed).isEqualTo("echo hello");
            assertThat(node.remaining("{'ip': '127.0.0.1'}")).isEqualTo(1);
            socket.close();
            Child.eventually(() -> node.remaining("{'ip': '127.0.0.1'}") == 2);
            assertThat(node.child().output()).doesNotContain("ERROR");
        } finally {
            join(vertx.close());
        }
    }

    private String ping() {
        try (Child cli = new Child(Programs.require("redis-cli", "redis-tools"), "-p", "" + port, "PING")) {
            return cli.exitCode() + " " + cli.output().strip();
        }
    }

    @Test
    void redisCliWorksThroughATcpListenerUntilALimitCutsItOff() {
        String rules =
                "rules: [{name: open, match: {listener: db}, algorithm: in-flight, limits: 1}, {name: new, per: ip, limits: 3/h}]";
        try (RedisServer redis = new RedisServer().start();
                Node node = new Node(
                                Node.rules(rules),
                                "sluice.tcp.db.port=" + port,
                                "sluice.tcp.db.upstream=127.0.0.1:" + redis.port())
                        .ready()) {
            Callable<Boolean> free = () -> Wire.post(
                            node.port(),
                            "/v1/check",
                            "{\"mode\": \"peek\", \"ip\": \"127.0.0.1\", \"attributes\": {\"listener\": \"db\"}, \"rules\": [\"open\"]}")
                    .body()
                    .contains("\"remaining\":1");
            assertThat(ping()).isEqualTo("0 PONG");
            Child.eventually(free);
            try (Wire held = new Wire(port)) {
                assertThat(held.send("PING\r\n").bytes(5)).asString().isEqualTo("+PONG");
                assertThat(ping()).doesNotContain("PONG");
            }
            Child.eventually(free);
            assertThat(ping()).isEqualTo("0 PONG");
            Child.eventually(free);
            assertThat(ping()).doesNotContain("PONG");
        }
    }

    @Test
    void aWebSocketServerSeesTheHostOfItsOrigin() {
        Vertx vertx = Vertx.vertx();
        HttpServer server = join(vertx.createHttpServer()
                .requestHandler(request -> {
                    if (request.getHeader("Origin").equals("http://" + request.getHeader("Host"))) {
                        request.toWebSocket();
                    } else {
                        request.response().setStatusCode(403).end();
                    }
                })
                .listen(0, "127.0.0.1"));
        try (Node node = proxy(port, "http://127.0.0.1:" + server.actualPort()).ready()) {
            assertThat(Wire.get(
                                    port,
                                    "/",
                                    "Origin: http://localhost",
                                    "Connection: Upgrade",
                                    "Upgrade: websocket",
                                    "Sec-WebSocket-Version: 13",
                                    "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==")
                            .status())
                    .isEqualTo(101);
            assertThat(node.child().output()).doesNotContain("ERROR");
        } finally {
            join(vertx.close());
        }
    }

    @Test
    void noSlotStaysTakenAfterRedisWasFrozen() {
        String rules = Node.rules("rules: [{name: a, per: global, algorithm: in-flight, limits: 8}]");
        try (RedisServer redis = new RedisServer().start();
                Node node = proxy(rules, RedisServer.hosts(redis))) {
            try (Load load = new Load()) {
                IntStream.range(0, 16).forEach(client -> load.on(port, 1_000_000, 1, i -> "c" + client));
                Child.eventually(() -> backend.requests.get() > 200);
                for (int freeze = 0; freeze < 3; freeze++) {
                    Child.eventually(() -> node.metric("sluice_store_fallback") == 0);
                    double before = node.metric("sluice_store_fallback_decisions_total");
                    redis.signal("STOP");
                    Child.eventually(() -> node.metric("sluice_store_fallback_decisions_total") > before + 100);
                    redis.signal("CONT");
                }
            }

            Child.eventually(() -> node.metric("sluice_store_fallback") == 0 && node.remaining("{'client': 'a'}") == 8);
        }
    }
}
