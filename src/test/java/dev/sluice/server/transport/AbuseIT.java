package dev.sluice.server.transport;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Child;
import dev.sluice.Node;
import dev.sluice.Programs;
import dev.sluice.Wire;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Peers that misbehave, against a node with the shipped heap. A well-behaved client checks its answers throughout. */
@Tag("long")
class AbuseIT {
    private static final String RULES = """
            rules:
              - {name: own, match: {client: "*"}, except: {client: waiter}, limits: 3/hour}
              - {name: slow, match: {client: waiter}, per: global, limits: 20000/30m, queue: {wait: 1h, size: 20000}}
            """;
    private static final String GRPC = "/envoy.service.ratelimit.v3.RateLimitService/ShouldRateLimit";

    private final List<Wire> wires = new ArrayList<>();
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final AtomicBoolean over = new AtomicBoolean();
    private String attacker;
    private Node node;
    private CompletableFuture<Void> bystander;

    @BeforeEach
    void start() {
        Programs.requireOpenFiles(17_000);
        attacker = Programs.otherLoopback(2);
        node = new Node("-Xmx320m", "io.netty.leakDetection.level=simple", Node.rules(RULES)).ready();
        bystander = CompletableFuture.runAsync(this::behave, threads);
    }

    private void behave() {
        int round = 0;
        for (boolean last = false; !last; round++) {
            last = over.get();
            String client = "good" + round;
            assertThat(IntStream.range(0, 4).map(i -> node.data(client))).containsExactly(200, 200, 200, 429);
            assertThat(node.get("/q/health/live").status()).isEqualTo(200);
            LockSupport.parkNanos(50_000_000);
        }
    }

    @AfterEach
    void nobodyElseWasHarmed() {
        if (node == null) {
            return;
        }
        try {
            over.set(true);
            bystander.join();
            assertThat(node.child().output()).doesNotContain("OutOfMemory", "LEAK");
            assertThat(node.child().output().length()).as("the log's size").isLessThan(200_000);
            assertThat(node.peakMegabytes()).isLessThan(512);
        } finally {
            node.close();
            wires.forEach(Wire::close);
            threads.shutdownNow();
        }
    }

    private Wire connect(String from) {
        Wire wire = new Wire(node.port(), from);
        wires.add(wire);
        return wire;
    }

    /** Sends each piece until the server closes the connection, and returns how many it took. */
    private static int sendAll(Wire wire, int pieces, IntFunction<String> piece) {
        int sent = 0;
        try {
            for (; sent < pieces; sent++) {
                wire.send(piece.apply(sent));
            }
            return sent;
        } catch (UncheckedIOException closed) {
            return sent;
        }
    }

    /** Goes on sending until the server closes the connection or has stopped reading it for a second. */
    private int sendUntilStopped(Wire wire, int pieces, IntFunction<String> piece) {
        AtomicInteger sent = new AtomicInteger();
        CompletableFuture<Integer> sending = CompletableFuture.supplyAsync(
                () -> sendAll(wire, pieces, i -> piece.apply(sent.getAndIncrement())), threads);
        for (int before = -1; !sending.isDone() && sent.get() != before; ) {
            before = sent.get();
            sending.copy().completeOnTimeout(0, 1, TimeUnit.SECONDS).join();
        }
        return sent.get();
    }

    private void spendTheQueuedRule() {
        assertThat(Wire.post(node.port(), "/v1/check", "{\"client\": \"waiter\", \"cost\": 20000}")
                        .body())
                .contains("true");
    }

    @Test
    void streamsWhoseAnswersAreNeverReadAndUnfinishedGrpcCalls() {
        sendUntilStopped(
                connect(attacker).send(Http2Wire.preface(0)),
                100_000,
                i -> Http2Wire.head(2 * i + 1, true, "GET", "/data"));
        sendUntilStopped(
                connect("127.0.0.1").send(Http2Wire.preface(0)),
                100_000,
                i -> Http2Wire.head(2 * i + 1, false, "POST", GRPC, "content-type", "application/grpc"));
        for (int c = 0; c < 200; c++) {
            sendAll(
                    connect(attacker).send(Http2Wire.preface(0)),
                    256,
                    i -> Http2Wire.head(2 * i + 1, true, "GET", "/data", "cookie", "x".repeat(4_000)));
        }
        assertThat(node.metric("sluice_connections_dropped_total")).isPositive();
    }

    @Test
    void tinyHeadersLargeHeadersAndHalfSentBodies() {
        for (int i = 0; i < 400; i++) {
            sendAll(connect(attacker), 1, once -> "GET /data HTTP/1.1\r\n" + "a:\r\n".repeat(8_000));
        }
        assertThat(node.get("/data", Collections.nCopies(201, "a: b").toArray(String[]::new))
                        .status())
                .isEqualTo(431);
        for (int i = 0; i < 6_000; i++) {
            sendAll(connect(attacker), 1, once -> "GET /data HTTP/1.1\r\nCookie: " + "x".repeat(31_000) + "\r\n");
        }
        for (int i = 0; i < 4_000; i++) {
            sendAll(
                    connect("127.0.0.1"),
                    1,
                    once -> Wire.request("POST", "/v1/check", "Content-Length: 65000") + " ".repeat(64_000));
        }
        assertThat(node.metric("sluice_connections_dropped_total")).isPositive();
    }

    @Test
    void pipeliningWithoutReadingOrBehindAWaiter() {
        spendTheQueuedRule();
        String requests = Wire.request("GET", "/data").repeat(1_000);
        assertThat(sendUntilStopped(connect(attacker), 20_000, i -> requests)).isLessThan(20_000);
        Wire waiting = connect(attacker).send(Wire.request("GET", "/data", "X-Client-Id: waiter"));
        assertThat(sendUntilStopped(waiting, 20_000, i -> requests)).isLessThan(20_000);

        Wire reader = connect(attacker);
        var sending = CompletableFuture.runAsync(() -> sendAll(reader, 50, i -> requests), threads);
        assertThat(IntStream.range(0, 50_000).map(i -> reader.read().status())).containsOnly(200);
        sending.join();
    }

    @Test
    void silentAndUnfinishedPeersAreClosedButAWaiterIsNot() {
        spendTheQueuedRule();
        connect(attacker).send(Wire.request("GET", "/data", "X-Client-Id: waiter"));
        connect(attacker)
                .send(Http2Wire.preface(9_999) + Http2Wire.head(1, true, "GET", "/data", "x-client-id", "waiter"));
        Wire halfStream =
                connect("127.0.0.1").send(Http2Wire.preface(9_999) + Http2Wire.head(1, false, "POST", "/v1/check"));
        assertThat(Stream.of(
                                "",
                                "GET /data HTTP/1.1\r\nHost",
                                Http2Wire.preface(0) + Http2Wire.frame(Http2Wire.HEADERS, 0, 1, ""),
                                Wire.request("POST", "/v1/check", "Content-Length: 9") + "{")
                        .map(bytes -> connect("127.0.0.1").send(bytes))
                        .toList())
                .allMatch(Wire::awaitClose);
        Http2Wire.await(halfStream, Http2Wire.RST_STREAM, 1);
        assertThat(node.metric("sluice_queue_waiters")).isEqualTo(2);
    }

    @Test
    void fiveThousandIdleConnectionsAndTenThousandWaitersWithLargeCookies() {
        spendTheQueuedRule();
        String cookie = "Cookie: " + "x".repeat(30_000);
        // Each connection sends its request at once, because one that stays silent is closed after 10 s.
        List<Wire> idle = new ArrayList<>();
        for (int i = 0; i < 5_000; i++) {
            idle.add(connect(attacker).send(Wire.request("GET", "/data", cookie)));
            assertThat(idle.get(i).read().status()).isEqualTo(200);
        }
        for (int i = 0; i < 10_000; i++) {
            connect("127.0.0.1")
                    .send(Wire.request(
                            "GET",
                            i % 2 == 0 ? "/data" : "/v1/forward-auth",
                            "X-Forwarded-Uri: /",
                            "X-Client-Id: waiter",
                            cookie));
        }
        Child.eventually(() -> node.metric("sluice_queue_waiters") == 10_000);
        Wire.post(node.port(), "/v1/check", "{\"client\": \"waiter\", \"cost\": 20000, \"mode\": \"refund\"}");
        assertThat(wires.subList(5_000, 15_000)).allMatch(wire -> wire.read().status() == 200);
        assertThat(idle)
                .allMatch(wire -> wire.send(Wire.request("GET", "/data")).read().status() == 200);
    }

    @Test
    void aResetWaiterLongHeadersAndAHalfClose() {
        spendTheQueuedRule();
        Wire wire = connect(attacker).send(Http2Wire.preface(9_999));
        for (int code : new int[] {0, 8}) {
            wire.send(Http2Wire.head(2 * code + 1, true, "GET", "/data", "x-client-id", "waiter"));
            Child.eventually(() -> node.metric("sluice_queue_waiters") == 1);
            wire.send(Http2Wire.frame(Http2Wire.RST_STREAM, 0, 2 * code + 1, Http2Wire.int32(code)));
            Child.eventually(() -> node.metric("sluice_queue_waiters") == 0);
            wire.send(Http2Wire.head(2 * code + 3, true, "GET", "/data", "cookie", "x".repeat(31_000)));
            assertThat(Http2Wire.await(wire, Http2Wire.DATA, 2 * code + 3).payload())
                    .contains("\"ok\":true");
        }
        int bare = Wire.request("GET", "/data", "X: ").length();
        assertThat(IntStream.of(2_047, 2_048, 2_049, 4_096)
                        .flatMap(size -> IntStream.range(0, 20).map(i -> size))
                        .boxed())
                .allMatch(size -> connect(attacker)
                                .send(Wire.request("GET", "/data", "X: " + "x".repeat(size - bare)))
                                .halfClose()
                                .read()
                                .status()
                        == 200);
    }

    @Test
    void malformedGrpcMessagesDoNotFloodTheLog() {
        Wire wire = connect("127.0.0.1").send(Http2Wire.preface(9_999));
        for (int stream = 1; stream < 2_000; stream += 2) {
            wire.send(Http2Wire.head(stream, false, "POST", GRPC, "content-type", "application/grpc")
                    + Http2Wire.frame(Http2Wire.DATA, Http2Wire.END_STREAM, stream, "\0\0\0\0\2\377\377"));
            for (Http2Wire.Frame frame = Http2Wire.read(wire); frame.stream() != stream; frame = Http2Wire.read(wire)) {
                assertThat(frame.type()).isNotEqualTo(Http2Wire.GOAWAY);
            }
        }
        wire.send(Http2Wire.head(2_001, true, "GET", "/data"));
        assertThat(Http2Wire.await(wire, Http2Wire.DATA, 2_001).payload()).contains("\"ok\":true");
    }
}
