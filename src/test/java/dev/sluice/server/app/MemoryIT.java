package dev.sluice.server.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Admin;
import dev.sluice.Child;
import dev.sluice.Load;
import dev.sluice.Node;
import dev.sluice.Programs;
import dev.sluice.StartsServers;
import dev.sluice.Wire;
import dev.sluice.docs.Manual;
import dev.sluice.fuzz.Fuzzer;
import dev.sluice.support.tasks.Futures;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Holds the process to the memory that the manual states, with a full store and every cap reached. */
@Tag("long")
class MemoryIT extends StartsServers {
    private static final int HEAP_MEGABYTES = Integer.getInteger("heap", 192);
    private static final String JSON = "Content-Type: application/json";

    private final int port = Child.freePort();
    private final ExecutorService threads = Executors.newCachedThreadPool();

    @Test
    void theProcessStaysWithinWhatTheManualStates(@TempDir Path folder) throws IOException {
        Programs.requireOpenFiles(HEAP_MEGABYTES * 64 + 2_000);
        run((AutoCloseable) threads::shutdownNow);
        Node node = run(new Node(
                        "-Xmx" + HEAP_MEGABYTES + "m",
                        Node.rules("""
                                rules:
                                  - {name: clients, match: {path: /data}, limits: 3/h}
                                  - {name: bodies, match: {path: /read}, per: body.name, limits: 0/s}
                                  - {name: queue, match: {path: /wait}, per: global, limits: 1/10m, queue: {wait: 1h}}
                                """),
                        "sluice.upstream=http://127.0.0.1:" + Child.freePort(),
                        "sluice.proxy-port=" + port,
                        "sluice.access-log=" + folder.resolve("access"),
                        Admin.TOKEN))
                .ready();
        node.check("{'path': '/wait'}");
        fillTheStore(node, "a");

        for (int i = 0; i < 5; i++) {
            threads.execute(() -> send(2, "/wait", "x".repeat(HEAP_MEGABYTES << 13)));
        }
        String head = "GET /wait HTTP/1.1\r\nCookie: " + "c".repeat(30_000);
        for (int i = 0; i < HEAP_MEGABYTES * 64 + 500; i++) {
            try {
                run(new Wire(i % 2 == 0 ? port : node.port(), Programs.otherLoopback(3 + i % 8)))
                        .send(i % 8 == 0 ? head : Wire.request("GET", "/q/health/live"));
            } catch (UncheckedIOException dropped) {
                // A cap may close this very connection.
            }
        }
        String body = "{\"name\": \"Σ" + "x".repeat(8_000_000) + "\"}";
        Stream<CompletableFuture<Void>> uploads = IntStream.range(0, 20)
                .mapToObj(i -> CompletableFuture.runAsync(() -> send(20 + i, "/read", body), threads));
        CompletableFuture<Void> uploaded = Futures.all(uploads);
        fillTheStore(node, "b");
        uploaded.join();

        assertThat(node.metric("sluice_memory_used_bytes"))
                .isGreaterThan(0.8 * node.metric("sluice_memory_budget_bytes"));
        assertThat(node.metric("sluice_connections_dropped_total")).isPositive();
        assertThat(node.child().output()).doesNotContain("OutOf");
        System.out.println("With -Xmx" + HEAP_MEGABYTES + "m the process took " + node.peakMegabytes() + " MB");
        assertThat(node.peakMegabytes()).isLessThanOrEqualTo(Manual.megabytesFor(HEAP_MEGABYTES));
    }

    private static void fillTheStore(Node node, String prefix) {
        IntStream.range(0, 50)
                .forEach(host -> new Load()
                        .from(Programs.otherLoopback(100 + host))
                        .on(node.port(), HEAP_MEGABYTES * 70, 64, i -> prefix + host + "-" + i)
                        .finish());
    }

    private void send(int host, String path, String body) {
        String bytes = Fuzzer.utf8(body);
        try (Wire wire = new Wire(port, Programs.otherLoopback(host))) {
            wire.send(Wire.request("POST", path, JSON, "Content-Length: " + bytes.length()) + bytes)
                    .read();
        } catch (UncheckedIOException ended) {
            // A waiter's connection ends with the node.
        }
    }
}
