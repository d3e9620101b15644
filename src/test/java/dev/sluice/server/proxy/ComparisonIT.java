package dev.sluice.server.proxy;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Certificate;
import dev.sluice.Child;
import dev.sluice.Node;
import dev.sluice.StartsServers;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import java.io.File;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Generated exchanges give the same result through the proxy as directly, with many clients at once. */
class ComparisonIT extends StartsServers {
    private static final int CLIENTS = 12;
    private static final int EXCHANGES = Integer.getInteger("exchanges", 720);

    private final EventLoopGroup loops = new NioEventLoopGroup(2);
    private final ExecutorService threads = Executors.newFixedThreadPool(CLIENTS);

    @AfterEach
    void stopClients() {
        threads.shutdownNow();
        var unused = loops.shutdownGracefully(0, 0, TimeUnit.SECONDS);
    }

    @ParameterizedTest
    @CsvSource({"false, false", "true, false", "false, true"})
    void theProxyChangesNothing(boolean secure, boolean routed, @TempDir Path folder) throws Exception {
        ScriptServer backend = run(new ScriptServer());
        Certificate files = Certificate.forLocalhost(folder);
        SslContext tls = secure
                ? SslContextBuilder.forClient()
                        .trustManager(new File(files.certificate()))
                        .build()
                : null;
        int port = Child.freePort();
        Node node = run(new Node(
                        Node.rules("rules: [{name: a, per: global, algorithm: in-flight, limits: 1000}]"),
                        (routed ? "sluice.route.all.upstream" : "sluice.upstream") + "=http://127.0.0.1:"
                                + backend.port(),
                        routed ? "sluice.route.all.path=/**" : "sluice.weight=1",
                        "sluice.proxy-port=" + port,
                        "sluice.proxy-certificate=" + (secure ? files.certificate() : ""),
                        "sluice.proxy-key=" + (secure ? files.key() : ""),
                        "-Dio.netty.leakDetection.level=paranoid",
                        "-Xmx96m",
                        "-Xmn4m"))
                .ready();
        int first = secure ? EXCHANGES : 0;

        Map<Integer, String> direct = play(first, () -> new ScriptClient(loops, backend.port(), false, null), false);
        assertThat(direct.values())
                .anyMatch(seen -> seen.endsWith("broken"))
                .anyMatch(seen -> seen.endsWith("no answer"))
                .anyMatch(seen -> seen.contains("413 for"))
                .noneMatch(seen -> seen.endsWith("stuck"));
        for (boolean http2 : List.of(false, true)) {
            Map<Integer, String> proxied = play(first, () -> new ScriptClient(loops, port, http2, tls), true);
            assertThat(direct.keySet().stream()
                            .filter(number -> !direct.get(number).equals(proxied.get(number)))
                            .map(number -> Script.of(number) + " gave " + proxied.get(number) + ", not "
                                    + direct.get(number) + "\n")
                            .toList())
                    .as("HTTP/2: %s", http2)
                    .isEmpty();
        }

        Child.eventually(
                () -> node.remaining("{'client': 'a'}") == 1_000 && node.metric("sluice_connections_held_bytes") == 0);
        assertThat(node.child().output()).doesNotContain("LEAK", "ERROR");
    }

    /** A backend's stray bytes would spoil a client's own next request, so without the proxy each has a new connection. */
    private Map<Integer, String> play(int first, Supplier<ScriptClient> clients, boolean keepsConnections)
            throws Exception {
        Map<Integer, String> seen = new ConcurrentHashMap<>();
        List<Callable<Void>> tasks = IntStream.range(0, CLIENTS)
                .<Callable<Void>>mapToObj(offset -> () -> {
                    try (ScriptClient client = clients.get()) {
                        for (int number = first + offset; number < first + EXCHANGES; number += CLIENTS) {
                            seen.put(number, client.play(Script.of(number)));
                            if (!keepsConnections) {
                                client.close();
                            }
                        }
                    }
                    return null;
                })
                .toList();
        for (var done : threads.invokeAll(tasks)) {
            done.get();
        }
        return seen;
    }
}
