package dev.sluice.server.proxy;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Child;
import dev.sluice.Node;
import dev.sluice.StartsServers;
import dev.sluice.Wire;
import dev.sluice.server.transport.Http2Wire;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code --limit auto} before a real backend with four workers. */
class OverloadIT extends StartsServers {
    private static final String LIMIT = "sluice_auto_limit{rule=\"auto\",}";

    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final Semaphore workers = new Semaphore(4, true);
    private final AtomicBoolean flooding = new AtomicBoolean(true);
    private final int port = Child.freePort();

    @AfterEach
    void stopFlood() {
        flooding.set(false);
        threads.shutdownNow();
    }

    private Node start(String upstream) {
        return run(new Node("sluice.limit=auto", "sluice.upstream=" + upstream, "sluice.proxy-port=" + port))
                .ready();
    }

    private int get(String from) {
        try (Wire wire = new Wire(port, from)) {
            return wire.send(Wire.request("GET", "/")).read().status();
        }
    }

    @Test
    void aFloodWaitsInSluiceWhileOthersAreServedAndThenTheLimitOpens() throws IOException {
        ScriptedBackend backend = run(new ScriptedBackend((path, send) -> {
            workers.acquire();
            Thread.sleep(10);
            workers.release();
            send.accept(ScriptedBackend.ok("done"));
        }));
        Node node = start("http://127.0.0.1:" + backend.port());
        assertThat(node.metric(LIMIT)).isInfinite();
        for (int i = 0; i < 100; i++) {
            threads.execute(() -> {
                try (Wire wire = new Wire(port, "127.0.0.2")) {
                    for (int sent = 0; sent < 5_000 && flooding.get(); sent++) {
                        wire.send(Wire.request("GET", "/")).read();
                    }
                }
            });
        }
        Child.eventually(() -> node.metric(LIMIT) < 30 && node.metric("sluice_queue_waiters") > 50);
        assertThat(IntStream.range(0, 20).map(i -> get("127.0.0.3"))).containsOnly(200);
        flooding.set(false);
        Child.eventually(() -> get("127.0.0.3") == 200 && Double.isInfinite(node.metric(LIMIT)));
        Child.eventually(() -> node.metric("sluice_auto_in_flight{rule=\"auto\",}") == 0);
    }

    @Test
    void aSlotIsHeldUntilTheResponseBeginsAtTheProxyAndUnderTheAnnotation() throws IOException {
        String inFlight = "sluice_auto_in_flight{rule=\"auto\",}";
        Backend backend = run(new Backend());
        Node node = start(backend.url());
        Wire held = run(new Wire(port)).send(Wire.request("GET", "/hold"));
        Child.eventually(() -> backend.working.get() == 1);
        run(new Wire(port)).send(Wire.request("GET", "/events")).bytes(1);
        assertThat(node.data("ana")).isEqualTo(200);
        assertThat(node.metric("sluice_decisions_total{outcome=\"allowed\",rule=\"auto\",}"))
                .isEqualTo(3);
        assertThat(node.metric(inFlight)).isEqualTo(1);
        run(new Wire(port)).send(Wire.request("POST", "/", "Content-Length: 9"));
        Child.eventually(() -> backend.requests.get() == 3 && node.metric(inFlight) == 1);
        held.close();
        assertThat(node.metric(inFlight))
                .as("while the backend still works for a client that has gone")
                .isEqualTo(1);
        backend.go.release(9);
        Child.eventually(() -> node.metric(inFlight) == 0);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "length",
                "chunks",
                "chunks that Netty takes for eight bytes",
                "HTTP/2 without the end of the stream"
            })
    void aDelayedEndOfABodyTakesASlotAgain(String framing) throws IOException {
        String inFlight = "sluice_auto_in_flight{rule=\"auto\",}";
        Backend backend = run(new Backend());
        Node node = start(backend.url());
        List<String> halves =
                switch (framing) {
                    case "length" -> List.of(Wire.request("POST", "/hold", "Content-Length: 2") + "a", "b");
                    case "chunks" ->
                        List.of(
                                Wire.request("POST", "/hold", "Transfer-Encoding: chunked") + "1\r\na\r\n",
                                "0\r\n\r\n");
                    case "chunks that Netty takes for eight bytes" ->
                        List.of(
                                Wire.request(
                                                "GET",
                                                "/hold",
                                                "Transfer-Encoding: chunked",
                                                "Sec-WebSocket-Key1: a",
                                                "Sec-WebSocket-Key2: b")
                                        + "8\r\n12345678\r\n",
                                "0\r\n\r\n");
                    default ->
                        List.of(
                                Http2Wire.preface(65_535)
                                        + Http2Wire.head(1, false, "POST", "/hold", "content-length", "1"),
                                Http2Wire.frame(Http2Wire.DATA, 0, 1, "a"));
                };
        Wire wire = run(new Wire(port)).send(halves.get(0));
        Child.eventually(() -> backend.requests.get() == 1 && node.metric(inFlight) == 0);

        wire.send(halves.get(1));

        Child.eventually(() -> backend.working.get() == 1);
        assertThat(node.metric(inFlight)).isEqualTo(1);
        backend.go.release();
        Child.eventually(() -> node.metric(inFlight) == 0);
    }
}
