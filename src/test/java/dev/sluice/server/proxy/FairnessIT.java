package dev.sluice.server.proxy;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Certificate;
import dev.sluice.Child;
import dev.sluice.Node;
import dev.sluice.Programs;
import dev.sluice.StartsServers;
import dev.sluice.Wire;
import dev.sluice.server.transport.Http2Wire;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpServerOptions;
import io.vertx.core.http.HttpServerResponse;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** One address takes all it can of something scarce. Other clients and the probes still get their answers, in bounded memory. */
@Tag("long")
class FairnessIT extends StartsServers {
    private static final String NEVER_READ = Wire.request("GET", "/endless");

    private final int port = Child.freePort();
    private final int tcpPort = Child.freePort();
    private final Vertx vertx = Vertx.vertx(new VertxOptions().setEventLoopPoolSize(1));
    private final AtomicInteger begun = new AtomicInteger();
    private final List<Wire> flood = new ArrayList<>();
    private int backendPort;

    @BeforeEach
    void startBackend() {
        Buffer block = Buffer.buffer(new byte[16 * 1024]);
        run(() -> vertx.close().toCompletionStage().toCompletableFuture().join());
        backendPort = vertx.createHttpServer(
                        new HttpServerOptions().setSendBufferSize(16 * 1024).setAcceptBacklog(4_096))
                .requestHandler(request -> {
                    HttpServerResponse response = request.response();
                    begun.incrementAndGet();
                    switch (request.path()) {
                        case "/endless" -> fill(response.setChunked(true), block);
                        case "/silent" -> response.setChunked(true).write("");
                        default ->
                            request.handler(part -> {})
                                    .endHandler(ended -> response.end("read " + request.bytesRead()));
                    }
                })
                .connectionHandler(connection -> connection.exceptionHandler(broken -> {}))
                .listen(0, "127.0.0.1")
                .toCompletionStage()
                .toCompletableFuture()
                .join()
                .actualPort();
    }

    private static void fill(HttpServerResponse response, Buffer block) {
        for (int i = 0; i < 16 && !response.closed() && !response.writeQueueFull(); i++) {
            response.write(block);
        }
        if (!response.closed() && response.writeQueueFull()) {
            response.drainHandler(drained -> fill(response, block));
        } else if (!response.closed()) {
            Vertx.currentContext().runOnContext(later -> fill(response, block));
        }
    }

    private Node proxy(List<String> wrapper, String... settings) {
        return run(new Node(
                        wrapper,
                        Map.of(),
                        Stream.concat(
                                        Stream.of(settings),
                                        Stream.of(
                                                "-Xmx320m",
                                                Node.rules("rules: [{name: a, limits: 1000000/s}]"),
                                                "sluice.upstream=http://127.0.0.1:" + backendPort,
                                                "sluice.proxy-port=" + port,
                                                "sluice.tcp.t.port=" + tcpPort,
                                                "sluice.tcp.t.upstream=127.0.0.1:" + backendPort))
                                .toArray(String[]::new)))
                .ready();
    }

    /** The proxy may close any of these at any moment. */
    private void flood(int target, int connections, String bytes) {
        String from = Programs.otherLoopback(2);
        for (int i = 0; i < connections; i++) {
            Wire wire = run(new Wire(target, from));
            flood.add(wire);
            try {
                wire.send(bytes);
            } catch (UncheckedIOException closed) {
                wire.close();
            }
        }
    }

    private static void assertWell(Node node, int... ports) {
        for (int open : ports) {
            assertThat(IntStream.range(0, 20).mapToObj(i -> Wire.get(open, "/").body()))
                    .containsOnly("read 0");
        }
        assertThat(node.get("/q/health/live").status()).isEqualTo(200);
        assertThat(node.peakMegabytes()).isLessThan(512);
        assertThat(node.child().output()).doesNotContain("ERROR", "OutOfMemory", "Too many open files");
    }

    @Test
    void sixHundredSlowUploadsAllArrive() {
        Programs.requireOpenFiles(2_000);
        Node node = proxy(List.of());
        List<Wire> clients = Stream.generate(
                        () -> run(new Wire(port)).send(Wire.request("POST", "/", "Content-Length: 524288")))
                .limit(600)
                .toList();
        String piece = "x".repeat(64 * 1024);
        for (int second = 0; second < 8; second++) {
            clients.forEach(client -> client.send(piece));
            assertWell(node, port);
        }

        assertThat(clients).extracting(client -> client.read().body()).containsOnly("read 524288");
    }

    @Test
    void tunnelsAndDownloadsThatNobodyReadsHoldBoundedMemory() {
        Programs.requireOpenFiles(8_000);
        Node node = proxy(List.of());
        Wire patient = run(new Wire(port)).send(NEVER_READ);

        flood(tcpPort, 400, NEVER_READ);
        Child.eventually(() -> begun.get() > 400 && node.metric("sluice_connections_held_bytes") > 15e6);
        assertWell(node, port, tcpPort);
        flood(
                port,
                12,
                Http2Wire.preface(65_535)
                        + IntStream.range(0, 250)
                                .mapToObj(i -> Http2Wire.head(2 * i + 1, true, "GET", "/endless"))
                                .collect(Collectors.joining()));
        Child.eventually(() -> node.metric("sluice_connections_dropped_total") > 0);

        assertWell(node, port, tcpPort);
        assertThat(patient.bytes(20_000_000)).hasSize(20_000_000);
    }

    @Test
    void handshakesOfOneAddressHoldUpNobodyElse(@TempDir Path folder) throws Exception {
        Programs.requireOpenFiles(17_000);
        Certificate files = Certificate.forLocalhost(folder);
        Node node =
                proxy(List.of(), "sluice.proxy-certificate=" + files.certificate(), "sluice.proxy-key=" + files.key());
        SSLEngine engine = SSLContext.getDefault().createSSLEngine();
        engine.setUseClientMode(true);
        ByteBuffer bytes = ByteBuffer.allocate(1 << 15);
        engine.wrap(ByteBuffer.allocate(0), bytes);
        String hello = ISO_8859_1.decode(bytes.flip()).toString();

        for (boolean partial : List.of(false, true)) {
            flood.forEach(Wire::close);
            flood(port, partial ? 15_000 : 3_000, partial ? hello.substring(0, 100) : hello);
            try (Child curl = new Child(
                    Programs.require("curl", "curl"),
                    "-s",
                    "--cacert",
                    files.certificate(),
                    "--resolve",
                    "localhost:" + port + ":127.0.0.1",
                    "https://localhost:" + port)) {
                assertThat(curl.exitCode()).isZero();
                assertThat(curl.output()).isEqualTo("read 0");
            }
            assertWell(node, tcpPort);
        }
    }

    @Test
    void silentStreamsAndTunnelsLeaveDescriptorsForOthers() {
        Programs.requireOpenFiles(4_000);
        Node node = proxy(List.of("sh", "-c", "ulimit -n 1024 && exec \"$@\"", "sh"));

        for (int target : List.of(port, tcpPort)) {
            for (int wave = 0; wave < 14; wave++) {
                flood(target, 50, Wire.request("GET", "/silent"));
                assertWell(node, port, tcpPort);
            }
        }
        assertThat(node.metric("sluice_connections_dropped_total")).isPositive();
    }

    @Test
    void aPeerThatResetsStreamAfterStreamLosesItsConnection() {
        Node node = proxy(List.of());
        Wire wire = run(new Wire(port))
                .send(Http2Wire.preface(65_535)
                        + IntStream.range(0, 600)
                                .mapToObj(i -> Http2Wire.head(2 * i + 1, true, "GET", "/silent")
                                        + Http2Wire.frame(Http2Wire.RST_STREAM, 0, 2 * i + 1, Http2Wire.int32(8)))
                                .collect(Collectors.joining()));

        assertThat(wire.awaitClose()).isTrue();
        assertWell(node, port);
    }
}
