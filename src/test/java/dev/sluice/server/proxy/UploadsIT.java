package dev.sluice.server.proxy;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Child;
import dev.sluice.Node;
import dev.sluice.Programs;
import dev.sluice.StartsServers;
import dev.sluice.Wire;
import dev.sluice.server.transport.Http2Wire;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Long bodies that the proxy holds before it forwards them. */
class UploadsIT extends StartsServers {
    private static final String JSON = "Content-Type: application/json";

    private final int port = Child.freePort();
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private Backend backend;

    private Node start(String rules) throws IOException {
        run((AutoCloseable) threads::shutdownNow);
        backend = run(new Backend());
        return run(new Node(
                        Node.rules("rules: [" + rules + "]"),
                        "-Xmx320m",
                        "sluice.upstream=" + backend.url(),
                        "sluice.proxy-port=" + port))
                .ready();
    }

    private static String upload(String path, int bytes) {
        String body = "{\"pad\": \"" + "x".repeat(bytes) + "\", \"name\": \"ana\"}";
        return Wire.request("POST", path, JSON, "Content-Length: " + body.length()) + body;
    }

    @ParameterizedTest
    @ValueSource(ints = {50_000, 300_000, 5_000_000})
    void aQueuedUploadWhoseClientHangsUpIsNeitherRunNorCharged(int bytes) throws IOException {
        Node node = start(
                "{name: one, per: global, algorithm: in-flight, limits: 1, queue: {wait: 5m}}, {name: calls, limits: 9/h}");
        Wire first = run(new Wire(port)).send(Wire.request("GET", "/hold"));
        Child.eventually(() -> backend.working.get() == 1);
        Wire second = run(new Wire(port));
        CompletableFuture<?> sent = CompletableFuture.runAsync(() -> second.send(upload("/", bytes)), threads);
        Child.eventually(() -> sent.isDone() && node.metric("sluice_queue_waiters") == 1);

        second.close();
        Child.eventually(() -> node.metric("sluice_queue_waiters") == 0);
        Wire third = run(new Wire(port)).send(upload("/third", bytes));
        backend.go.release();

        assertThat(first.read().status()).isEqualTo(200);
        assertThat(third.read().body()).startsWith("/third " + (bytes + 26));
        assertThat(backend.requests).hasValue(2);
        assertThat(node.remaining("{'ip': '127.0.0.1', 'rules': ['calls']}")).isEqualTo(7);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 20})
    void honestUploadsWaitForRoomAndAreNeverReset(int addresses) throws IOException {
        start("{name: names, per: body.name, limits: 100/h}");
        String upload = upload("/", 7_000_000);
        List<CompletableFuture<Integer>> statuses = IntStream.range(0, 20)
                .mapToObj(i -> run(new Wire(port, Programs.otherLoopback(2 + i % addresses))))
                .map(wire -> CompletableFuture.supplyAsync(
                        () -> wire.send(upload).read().status(), threads))
                .toList();

        // A very slow machine may not get to them all within their ten seconds.
        assertThat(statuses)
                .map(CompletableFuture::join)
                .isSubsetOf(200, 503)
                .filteredOn(status -> status == 200)
                .hasSizeGreaterThan(10);
    }

    @Test
    void aQueuedUploadLeavesWhenItsHttp2ConnectionCloses() throws IOException {
        Node node = start("{name: one, per: global, limits: 1/10m, queue: {wait: 1h}}");
        Wire.get(port, "/");
        Wire wire = run(new Wire(port)).send(Http2Wire.preface(65_535) + Http2Wire.head(1, false, "POST", "/"));
        Child.eventually(() -> node.metric("sluice_queue_waiters") == 1);
        // The stream is paused after 44 of these frames, so only the first WINDOW_UPDATE is certain to come. That one
        // returns over half of the window, which is room for 17 more frames.
        String frame = Http2Wire.frame(Http2Wire.DATA, 0, 1, "x".repeat(2_000));
        wire.send(frame.repeat(32));
        Http2Wire.await(wire, 8, 1);
        wire.send(frame.repeat(17));

        wire.halfClose();

        Child.eventually(() -> node.metric("sluice_queue_waiters") == 0);
    }

    @Test
    void shortBodiesOfUnknownLengthDoNotWaitForEachOther() throws IOException {
        start("{name: names, per: body.name, limits: 100/h}");
        String start = "{\"pad\": \"" + "x".repeat(400_000);
        List<Wire> slow = IntStream.range(2, 10)
                .mapToObj(host -> run(new Wire(port, Programs.otherLoopback(host)))
                        .send(Wire.request("POST", "/", JSON, "Transfer-Encoding: chunked")
                                + Integer.toHexString(start.length()) + "\r\n" + start + "\r\n"))
                .toList();

        assertThat(IntStream.range(0, 8)
                        .map(i -> slow.get(7 - i)
                                .send("2\r\n\"}\r\n0\r\n\r\n")
                                .read()
                                .status()))
                .containsOnly(200);
    }

    @Test
    void aBodyThatOnlyAShadowRuleReadsGivesUpItsRoomAndIsStillServed() throws IOException {
        start(
                "{name: trial, match: {path: /trial}, per: body.name, limits: 9/h, shadow: true}, {name: names, match: {path: /}, per: body.name, limits: 9/h}");
        String promise = Wire.request("POST", "/trial", JSON, "Content-Length: 6900000", "Expect: 100-continue");
        List<Wire> slow = Stream.generate(
                        () -> run(new Wire(port, Programs.otherLoopback(2))).send(promise))
                .limit(2)
                .toList();
        assertThat(slow).allMatch(wire -> wire.read().status() == 100);

        assertThat(run(new Wire(port)).send(upload("/", 8_000_000)).read().status())
                .isEqualTo(200);

        assertThat(slow)
                .allSatisfy(wire -> assertThat(
                                wire.send(" ".repeat(6_900_000)).read().body())
                        .startsWith("/trial 6900000"));
    }

    @Test
    void anAddressThatFillsTheRoomAndStallsGivesWay() throws IOException {
        start("{name: names, per: body.name, limits: 100/h}");
        String promise = Wire.request("POST", "/", JSON, "Content-Length: 6900000", "Expect: 100-continue");
        List<Wire> stalled = new ArrayList<>();
        for (int i = 0; i < 2; i++) {
            stalled.add(run(new Wire(port, Programs.otherLoopback(2))).send(promise));
            assertThat(stalled.get(i).read().status()).isEqualTo(100);
        }

        assertThat(run(new Wire(port)).send(upload("/", 8_000_000)).read().status())
                .isEqualTo(200);
        Wire.Answer answer = stalled.get(0).read();
        assertThat(answer.status()).isEqualTo(503);
        assertThat(answer.headers()).containsKey("retry-after");
    }
}
