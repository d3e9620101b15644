package dev.sluice.server.proxy.backend;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpServer;
import dev.sluice.Child;
import dev.sluice.Node;
import dev.sluice.StartsServers;
import dev.sluice.Wire;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntSupplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** One of three backends fails in each way that a backend can, and then recovers. */
class FailingBackendsIT extends StartsServers {
    private static final int CLIENTS = 4;

    enum Fault {
        ANSWERS_503,
        HANGS,
        REFUSES_CONNECTIONS,
        NEVER_ACCEPTS
    }

    private final int port = Child.freePort();
    private final ExecutorService threads = Executors.newCachedThreadPool();

    @AfterEach
    void stopThreads() {
        threads.shutdownNow();
    }

    /** Answers with its name, and with the status that it is given for each request. It hangs on a status of 0. */
    private String backend(int at, String name, IntSupplier status) throws IOException {
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), at), 64);
        server.setExecutor(threads);
        server.createContext("/", exchange -> {
            int chosen = status.getAsInt();
            if (chosen != 0) {
                exchange.getResponseHeaders().add("X-Backend", name);
                exchange.sendResponseHeaders(chosen, -1);
                exchange.close();
            }
        });
        server.start();
        run((AutoCloseable) () -> server.stop(0));
        return "http://127.0.0.1:" + server.getAddress().getPort();
    }

    private Node start(String... urls) {
        return run(new Node(
                        "sluice.limit=unlimited",
                        "sluice.upstream-timeout=1s",
                        "sluice.proxy-port=" + port,
                        "sluice.upstream=" + String.join(",", urls)))
                .ready();
    }

    private List<Wire.Answer> send(int requests) {
        List<CompletableFuture<List<Wire.Answer>>> clients = IntStream.range(0, CLIENTS)
                .mapToObj(client -> CompletableFuture.supplyAsync(
                        () -> {
                            try (Wire wire = new Wire(port)) {
                                return IntStream.range(0, requests / CLIENTS)
                                        .mapToObj(i -> wire.send(Wire.request("GET", "/"))
                                                .read())
                                        .toList();
                            }
                        },
                        threads))
                .toList();
        return clients.stream().flatMap(client -> client.join().stream()).toList();
    }

    /** Fills the listener's backlog, after which the system ignores attempts to connect. */
    private ServerSocket deafListener(int at) throws IOException {
        ServerSocket listener = run(new ServerSocket(at, 1, InetAddress.getLoopbackAddress()));
        assertThatThrownBy(() -> {
                    for (int i = 0; i < 99; i++) {
                        run(new Socket()).connect(listener.getLocalSocketAddress(), 200);
                    }
                })
                .isInstanceOf(IOException.class);
        return listener;
    }

    @ParameterizedTest
    @EnumSource
    void fewRequestsFailAndTheBackendIsUsedAgainOnceItIsWell(Fault fault) throws IOException {
        int third = Child.freePort();
        AtomicInteger status = new AtomicInteger(fault == Fault.HANGS ? 0 : 503);
        boolean listens = fault == Fault.ANSWERS_503 || fault == Fault.HANGS;
        ServerSocket deaf = fault == Fault.NEVER_ACCEPTS ? deafListener(third) : null;
        if (listens) {
            backend(third, "third", status::get);
        }
        Node node = start(backend(0, "first", () -> 200), backend(0, "second", () -> 200), "http://127.0.0.1:" + third);
        assertThat(send(1_000)).filteredOn(answer -> answer.status() != 200).hasSizeLessThan(listens ? 20 : 1);

        status.set(200);
        if (deaf != null) {
            deaf.close();
        }
        if (!listens) {
            backend(third, "third", status::get);
        }
        Child.eventually(() -> send(40).stream()
                        .filter(answer -> "third".equals(answer.headers().get("x-backend")))
                        .count()
                > 2);
        assertThat(node.child().output()).doesNotContain("ERROR");
    }

    @Test
    void whenAllFailEachClientGetsABackendsOwnAnswer() throws IOException {
        start(backend(0, "first", () -> 503), backend(0, "second", () -> 503), "http://127.0.0.1:" + Child.freePort());
        assertThat(send(200))
                .allMatch(answer -> answer.status() == 503 && answer.headers().containsKey("x-backend"));
    }
}
