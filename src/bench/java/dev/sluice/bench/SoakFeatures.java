package dev.sluice.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.sluice.Child;
import dev.sluice.RedisServer;
import dev.sluice.Wire;
import dev.sluice.rules.limit.CounterKey;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntSupplier;

/** The proxy's part of the soak: two backends of which one keeps restarting, bans, an LLM's tokens and their prices, hang-ups and a damaged key. */
final class SoakFeatures {
    static final String RULES = """
            - {name: guesses, match: {path: /guess}, per: query.who, limits: 1/5s}
            - {name: ban, match: {path: [/guess, /site]}, per: query.who, limits: 1/5s, count-when: {refused-by: guesses}}
            - {name: tokens, match: {path: /llm}, per: query.who, cost: tokens, limits: 100000/10s}
            - {name: budget, match: {path: /priced}, per: query.who, cost: price, limits: $1/10s}
            - {name: damaged, match: {path: /damaged}, per: query.who, limits: 100/5s}
            """;

    static final String PRICES = """
            prices:
            - {match: {body.model: large}, input: 3, cached: 0.30, output: 15}
            - {match: {body.model: small}, input: 0.25, output: 1.25}
            """;

    private static final int TOKENS = 50;

    private final int[] ports = {Child.freePort(), Child.freePort()};
    private final Map<String, Integer> outcomes = new TreeMap<>();
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private HttpServer restarting;

    SoakFeatures() {
        var unused = backend(ports[0]);
        restarting = backend(ports[1]);
    }

    String upstreams() {
        return "http://127.0.0.1:" + ports[0] + ",http://127.0.0.1:" + ports[1];
    }

    private HttpServer backend(int port) {
        try {
            HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), port), 0);
            server.setExecutor(threads);
            server.createContext(
                    "/", exchange -> SoakRoutes.answer(exchange, SoakRoutes.REST, port == ports[0] ? 0 : 1));
            server.createContext("/priced", SoakFeatures::echo);
            server.createContext("/llm", SoakFeatures::complete);
            server.start();
            return server;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static void complete(HttpExchange exchange) throws IOException {
        byte[] text = "data: {\"choices\": [{\"delta\": {\"content\": \"word\"}}]}\n\n".getBytes(UTF_8);
        byte[] usage = ("data: {\"usage\": {\"total_tokens\": " + TOKENS + "}}\n\n").getBytes(UTF_8);
        try (exchange) {
            exchange.getResponseHeaders().set("Content-Type", "text/event-stream");
            exchange.sendResponseHeaders(200, (long) text.length + usage.length);
            exchange.getResponseBody().write(text);
            exchange.getResponseBody().flush();
            LockSupport.parkNanos(100_000_000);
            exchange.getResponseBody().write(usage);
        }
    }

    /** The answer is the call itself, so a client chooses the usage that is reported. */
    private static void echo(HttpExchange exchange) throws IOException {
        try (exchange) {
            byte[] call = exchange.getRequestBody().readAllBytes();
            exchange.getResponseHeaders().set("Content-Type", "application/json");
            exchange.sendResponseHeaders(200, call.length);
            exchange.getResponseBody().write(call);
        }
    }

    /** Plays each feature once on two nodes. The results count only if {@code phase} stays even and the same. */
    void round(int number, SoakNode one, SoakNode other, RedisServer redis, IntSupplier phase) {
        int before = phase.getAsInt();
        String who = "?who=" + number;
        Map<String, Boolean> held = new TreeMap<>();
        held.put(
                "ban",
                List.of(status(one, "/guess" + who), status(other, "/guess" + who), status(one, "/site" + who))
                        .equals(List.of(200, 429, 429)));

        Wire.post(one.proxyPort, "/llm" + who, "{}", "Content-Type: application/json");
        try (Wire wire = new Wire(other.proxyPort)) {
            wire.send(Wire.request(
                                    "POST",
                                    "/llm" + who + "-gone",
                                    "Content-Type: application/json",
                                    "Content-Length: 2")
                            + "{}")
                    .bytes(12);
        }
        int input = 1 + number % 997;
        int cached = number % 101;
        int output = 1 + number % 89;
        List<Integer> priced = List.of(
                call(one, who, "large", input, cached, output),
                call(other, who, "small", input, cached, output),
                call(one, who, "unpriced", input, cached, output));
        // Each call is rounded up to a millionth of a dollar. The prices are in cents here, to keep the sums whole.
        long price = (300L * input + 30L * cached + 1_500L * output + 99) / 100
                + (25L * (input + cached) + 125L * output + 99) / 100;
        LockSupport.parkNanos(300_000_000);
        long spent = 1_000_000 - other.node().remaining("{'path': '/priced" + who + "'}");
        held.put("price", priced.equals(List.of(200, 200, 403)) && spent == price);
        held.put("tokens", used(other, "/llm" + who) == TOKENS);
        // The estimate is far more than TOKENS, so this also shows that the charge was settled.
        long charged = used(one, "/llm" + who + "-gone");
        held.put("hang-up", charged > 0 && charged <= TOKENS);

        if (before % 2 == 0 && phase.getAsInt() == before) {
            held.put("damaged key", survivesDamage(number, one, redis));
        }
        if (before % 2 == 0 && phase.getAsInt() == before) {
            held.forEach((feature, right) -> outcomes.merge(feature + (right ? " right" : " WRONG"), 1, Integer::sum));
        }
        if (number % 10 == 0) {
            restarting.stop(0);
            LockSupport.parkNanos(500_000_000);
            restarting = backend(ports[1]);
        }
    }

    private static int call(SoakNode node, String who, String model, int input, int cached, int output) {
        String body = """
                {"model": "%s", "usage": {"input_tokens": %d, "cache_read_input_tokens": %d, "output_tokens": %d}}
                """.formatted(model, input, cached, output);
        return Wire.post(node.proxyPort, "/priced" + who, body, "Content-Type: application/json")
                .status();
    }

    private static boolean survivesDamage(int number, SoakNode node, RedisServer redis) {
        String name = "damaged-" + number;
        long outages = outages(node);
        status(node, "/damaged?who=" + name);
        try {
            List<String> keys = redis.call("KEYS", "sluice:1:{" + CounterKey.of(name) + "}:*");
            keys.forEach(key -> redis.call("SET", key, "not a counter", "PX", 5_000));
            return !keys.isEmpty() && status(node, "/damaged?who=" + name) == 200 && outages(node) == outages;
        } catch (UncheckedIOException faultBegan) {
            return false;
        }
    }

    private static long outages(SoakNode node) {
        return node.node()
                .child()
                .output()
                .lines()
                .filter(line -> line.contains("cannot be used"))
                .count();
    }

    private static int status(SoakNode node, String target) {
        return Wire.get(node.proxyPort, target).status();
    }

    private static long used(SoakNode node, String target) {
        return 100_000 - node.node().remaining("{'path': '" + target + "'}");
    }

    boolean judge() {
        System.out.println("Features at the proxy, away from faults: " + outcomes);
        return outcomes.size() == 5 && outcomes.keySet().stream().allMatch(outcome -> outcome.endsWith("right"));
    }
}
