package dev.sluice.bench;

import static java.util.Objects.requireNonNullElse;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.sluice.Child;
import dev.sluice.Wire;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The proxy's named routes in the soak. Each has two backends, which say who they are and which route's key they were sent. */
final class SoakRoutes {
    /** What the backends of {@code sluice.upstream} call their route. */
    static final String REST = "rest";

    private static final int BACKENDS = 2;
    private static final int WORKERS = 4;

    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final Semaphore workers = new Semaphore(WORKERS, true);
    private final List<String> settings = new ArrayList<>();
    private final Map<String, Integer> answers = new TreeMap<>();

    SoakRoutes() {
        add("shop", "host=shop.test", () -> {});
        add("fair", "path=/fair/**", () -> LockSupport.parkNanos(50_000_000));
        // These two share their workers, as servers share a database.
        add("auto", "path=/auto/**", () -> {
            workers.acquireUninterruptibly();
            LockSupport.parkNanos(25_000_000);
            workers.release();
        });
    }

    private void add(String route, String match, Runnable work) {
        String prefix = "sluice.route." + route + ".";
        settings.add(prefix + match);
        settings.add(prefix + "upstream-headers.X-Key=" + route);
        settings.add(IntStream.range(0, BACKENDS)
                .mapToObj(i -> "http://127.0.0.1:" + backend(route, i, work))
                .collect(Collectors.joining(",", prefix + "upstream=", "")));
    }

    private int backend(String route, int number, Runnable work) {
        try {
            HttpServer server =
                    HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), Child.freePort()), 256);
            server.setExecutor(threads);
            server.createContext("/", exchange -> {
                work.run();
                answer(exchange, route, number);
            });
            server.start();
            return server.getAddress().getPort();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static void answer(HttpExchange exchange, String route, int number) throws IOException {
        try (exchange) {
            String key = requireNonNullElse(exchange.getRequestHeaders().getFirst("X-Key"), REST);
            exchange.getResponseHeaders().set("X-Backend", route + number);
            exchange.getResponseHeaders().set("X-Key", key);
            exchange.sendResponseHeaders(200, -1);
        }
    }

    List<String> settings() {
        return settings;
    }

    /** Sends a request that the route must take, notes who answered it, and returns the status. */
    int ask(Wire wire, String route, String host, String path) {
        Wire.Answer answer = wire.send("GET " + path + " HTTP/1.1\r\nHost: " + host + "\r\n\r\n")
                .read();
        String backend = answer.headers().get("x-backend");
        if (answer.status() == 200) {
            boolean right = backend != null
                    && backend.startsWith(route)
                    && route.equals(answer.headers().get("x-key"));
            note(right ? backend : "WRONG: " + backend + " for " + route);
        }
        return answer.status();
    }

    /** Goes from route to route on one connection. No rule limits these requests, so each must get through. */
    void round(SoakNode node) {
        try (Wire wire = new Wire(node.proxyPort)) {
            List<Integer> statuses = List.of(
                    ask(wire, "shop", "shop.test", "/"),
                    ask(wire, REST, "other.test", "/fairly"),
                    ask(wire, "fair", "other.test", "/fair/free"),
                    // A host counts before a path.
                    ask(wire, "shop", "SHOP.test:80", "/fair/free"));
            if (!Set.copyOf(statuses).equals(Set.of(200))) {
                note("WRONG: " + statuses);
            }
        }
    }

    private synchronized void note(String outcome) {
        answers.merge(outcome, 1, Integer::sum);
    }

    /** Every backend must have answered, and only for its own route. */
    synchronized boolean judge() {
        System.out.println("Answers by backend: " + answers);
        return answers.keySet().equals(Set.of("auto0", "auto1", "fair0", "fair1", "rest0", "rest1", "shop0", "shop1"));
    }
}
