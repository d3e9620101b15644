package dev.sluice.bench;

import dev.sluice.Wire;
import dev.sluice.support.time.Micros;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.IntSupplier;
import java.util.stream.IntStream;

/** Again and again, a greedy client floods a fair queue and an automatic limit, while a polite one uses them too. */
final class SoakOverload {
    private static final int SLOTS = 2;

    static final String RULES = """
            - {name: fair, match: {path: /fair/queue}, per: global, algorithm: in-flight, limits: %d, timeout: 5s, queue: {wait: 3s, size: 24}}
            - {name: auto, match: {route: auto}, per: global, algorithm: in-flight, limits: auto}
            """.formatted(SLOTS);

    /** A round of the automatic limit usually takes this long. */
    static final long ROUND_MICROS = 30 * Micros.SECOND;

    private static final String GREEDY = "127.0.0.2";
    private static final String POLITE = "127.0.0.3";
    private static final int CONNECTIONS = 48;
    private static final String LIMIT = "sluice_auto_limit";

    /** What one client saw in one flood. The latencies are those of its admitted requests, in milliseconds. */
    private record Seen(List<Long> latencies, AtomicInteger refused) {
        Seen() {
            this(Collections.synchronizedList(new ArrayList<>()), new AtomicInteger());
        }

        long median() {
            return latencies.stream()
                    .sorted()
                    .skip(latencies.size() / 2)
                    .findFirst()
                    .orElse(Long.MAX_VALUE);
        }
    }

    private final SoakRoutes routes;
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final Map<String, List<Boolean>> always = new ConcurrentSkipListMap<>();

    /** These depend on timing, which a busy machine may spoil in one round of five. */
    private final Map<String, List<Boolean>> mostly = new ConcurrentSkipListMap<>();

    SoakOverload(SoakRoutes routes) {
        this.routes = routes;
    }

    /** The results count only if {@code phase} stays even and the same. */
    void fairRound(SoakNode node, SoakNode other, IntSupplier phase) {
        int before = phase.getAsInt();
        // A slot from the last fault is held until its timeout.
        pause(5_500);
        Seen greedy = new Seen();
        Seen polite = new Seen();
        flood(node, "fair", "/fair/queue", 4, greedy, polite);
        boolean freed = within(2, () -> other.node().remaining("{'path': '/fair/queue'}") == SLOTS);
        if (before % 2 == 0 && phase.getAsInt() == before) {
            note(
                    always,
                    "fair: the greedy client overfills the queue",
                    greedy.refused().get() > 0);
            note(
                    always,
                    "fair: the polite client is never refused",
                    polite.refused().get() == 0);
            note(always, "fair: every slot is given back", freed);
            note(mostly, "fair: the polite client goes first", polite.median() < greedy.median() / 3);
        }
    }

    /** An automatic limit needs no store, so this counts through faults too. */
    void autoRound(SoakNode node) {
        ask(node, POLITE, "auto", "/auto", after(4), 0, new Seen());
        Seen early = new Seen();
        flood(node, "auto", "/auto", 10, new Seen(), early);
        Seen greedy = new Seen();
        Seen polite = new Seen();
        flood(node, "auto", "/auto", 5, greedy, polite);
        double limit = node.node().metric(LIMIT);
        note(
                always,
                "auto: the polite client is never refused",
                early.refused().get() + polite.refused().get() == 0);
        note(
                always,
                "auto: every slot is given back",
                within(2, () -> node.node().metric("sluice_auto_in_flight") == 0));
        note(mostly, "auto: the limit engages", limit <= CONNECTIONS / 3.0);
        note(mostly, "auto: the polite client goes first", polite.median() < greedy.median() / 3);
        note(mostly, "auto: the limit opens afterwards", within(20, () -> {
            ask(node, POLITE, "auto", "/auto", after(1), 0, new Seen());
            return Double.isInfinite(node.node().metric(LIMIT));
        }));
    }

    private void flood(SoakNode node, String route, String path, int seconds, Seen greedy, Seen polite) {
        long end = after(seconds);
        List<CompletableFuture<Void>> flooding = IntStream.range(0, CONNECTIONS)
                .mapToObj(
                        i -> CompletableFuture.runAsync(() -> ask(node, GREEDY, route, path, end, 0, greedy), threads))
                .toList();
        // One request in each flood hangs up while it waits.
        try (Wire gone = new Wire(node.proxyPort, GREEDY)) {
            pause(500);
            gone.send(Wire.request("GET", path));
            pause(50);
        }
        ask(node, POLITE, route, path, end, 100, polite);
        flooding.forEach(CompletableFuture::join);
    }

    private void ask(SoakNode node, String from, String route, String path, long endNanos, int pauseMillis, Seen seen) {
        try (Wire wire = new Wire(node.proxyPort, from)) {
            for (long asked = System.nanoTime(); asked < endNanos; asked = System.nanoTime()) {
                if (routes.ask(wire, route, "localhost", path) == 200) {
                    seen.latencies().add((System.nanoTime() - asked) / 1_000_000);
                    pause(pauseMillis);
                } else {
                    seen.refused().incrementAndGet();
                    pause(200);
                }
            }
        }
    }

    private static boolean within(int seconds, BooleanSupplier condition) {
        for (long end = after(seconds); System.nanoTime() < end; pause(50)) {
            if (condition.getAsBoolean()) {
                return true;
            }
        }
        return false;
    }

    private static long after(int seconds) {
        return System.nanoTime() + TimeUnit.SECONDS.toNanos(seconds);
    }

    private static void pause(int millis) {
        long end = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(millis);
        while (System.nanoTime() < end) {
            LockSupport.parkNanos(end - System.nanoTime());
        }
    }

    private static void note(Map<String, List<Boolean>> checks, String check, boolean held) {
        checks.computeIfAbsent(check, first -> new ArrayList<>()).add(held);
    }

    /** Both kinds of round must have counted at least once. */
    boolean judge() {
        boolean strict = judge(always, 100);
        boolean timed = judge(mostly, 80);
        return strict && timed && always.size() == 5;
    }

    private static boolean judge(Map<String, List<Boolean>> checks, int percent) {
        boolean passed = true;
        for (Map.Entry<String, List<Boolean>> check : checks.entrySet()) {
            int rounds = check.getValue().size();
            int held = Collections.frequency(check.getValue(), true);
            System.out.printf("%s: in %d of %d rounds%n", check.getKey(), held, rounds);
            passed &= 100 * held >= percent * rounds;
        }
        return passed;
    }
}
