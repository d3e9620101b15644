package dev.sluice.bench;

import dev.sluice.Admissions;
import dev.sluice.Child;
import dev.sluice.Node;
import dev.sluice.RedisServer;
import dev.sluice.Wire;
import dev.sluice.support.time.Micros;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Three nodes on one Redis, under churning clients, reloads, queues, permits, the proxy's routes, overloads, restarts, misbehaving peers and faults. It judges them only by what the clients
 * saw, with none of the service's code, and by the processes' memory. The argument is the number of minutes.
 */
public final class Soak {
    /** A route with a rule of its own, and the load on it. */
    private record Route(String name, int limit, int windowSeconds, String keys, int perSecond, int connections) {}

    /** What the clients of one counter saw: at all times, and away from faults. */
    private record Seen(Admissions always, Admissions calm) {}

    private static final List<Route> ROUTES = List.of(
            new Route("client", 24, 2, "per: client", 800, 4),
            new Route("proxied", 100, 1, "per: global", 200, 2),
            new Route("global", 300, 1, "per: global", 600, 4),
            new Route("leased", 1_000, 1, "per: global, sync: lease", 1_600, 4),
            new Route("queued", 50, 1, "per: global, queue: {wait: 1s, size: 8}", 120, 24));
    private static final int SLOTS = 4;
    private static final int CYCLE_SECONDS = 30;
    private static final int FAULT_SECONDS = 3;

    private final Map<Route, Map<String, Seen>> seen = new ConcurrentHashMap<>();
    private final Map<Integer, Long> statuses = new ConcurrentHashMap<>();
    private final Map<Integer, Integer> turns = new ConcurrentHashMap<>();
    private final Map<String, Long> slowestReturn = new TreeMap<>();
    private final List<double[]> memory = new ArrayList<>();
    private final StringBuilder logs = new StringBuilder();
    private final AtomicInteger slotsHeld = new AtomicInteger();
    private final AtomicInteger mostSlotsHeld = new AtomicInteger();
    private final LongAdder settled = new LongAdder();
    private final long began = micros();
    private final long end;

    /** Odd from the start of a fault until all nodes are back on Redis. */
    private final AtomicInteger phase = new AtomicInteger();

    private final SoakRoutes proxyRoutes;
    private final SoakOverload overload;

    private Soak(int minutes, SoakRoutes proxyRoutes) {
        this.proxyRoutes = proxyRoutes;
        overload = new SoakOverload(proxyRoutes);
        end = began + minutes * Micros.MINUTE;
    }

    public static void main(String[] args) throws IOException {
        Path rules = Files.writeString(Files.createTempFile("soak", ".yaml"), rules(0));
        rules.toFile().deleteOnExit();
        Path state = Files.createTempDirectory(Path.of("target"), "soak");
        SoakFeatures features = new SoakFeatures();
        SoakRoutes proxyRoutes = new SoakRoutes();
        boolean passed;
        try (RedisServer redis = new RedisServer().start()) {
            List<SoakNode> nodes = IntStream.range(0, 3)
                    .mapToObj(i -> new SoakNode(
                            state.resolve("node" + i),
                            proxyRoutes.settings(),
                            "sluice.rules=" + rules,
                            RedisServer.hosts(redis),
                            "sluice.admin-token=soak",
                            "sluice.upstream=" + features.upstreams(),
                            "sluice.decision-log=" + state.resolve("log" + i)))
                    .toList();
            Child.eventually(() -> nodes.stream().allMatch(each -> each.node().metric("sluice_nodes") == 3));
            Soak soak = new Soak(Integer.parseInt(args[0]), proxyRoutes);
            soak.run(nodes, redis, rules, features);
            boolean idle = judgeIdle(nodes);
            nodes.forEach(each -> soak.logs.append(each.node().child().output()));
            nodes.forEach(SoakNode::close);
            List<String> errors = soak.logs
                    .toString()
                    .lines()
                    .filter(line -> line.matches(".* (ERROR|SEVERE) .*"))
                    .toList();
            errors.stream().limit(10).forEach(System.out::println);
            passed = !List.of(
                            soak.judgeAnswers(),
                            soak.judgeMemory(),
                            features.judge(),
                            proxyRoutes.judge(),
                            soak.overload.judge(),
                            idle,
                            errors.isEmpty())
                    .contains(false);
        }
        System.out.println(passed ? "Passed" : "FAILED");
        System.exit(passed ? 0 : 1);
    }

    /** Each edit renames a shadow rule and changes how long the client rule remembers. */
    private static String rules(int edit) {
        return ROUTES.stream()
                .map(route ->
                        "- {name: %s, match: {path: /%1$s}, limits: %d/%ds, %s, overrides: [{match: {api: none}, limits: 1/%ds}]}\n"
                                .formatted(
                                        route.name(), route.limit(), route.windowSeconds(), route.keys(), 2 + edit % 3))
                .collect(Collectors.joining(
                        "",
                        SoakFeatures.PRICES + "rules:\n" + SoakFeatures.RULES + SoakOverload.RULES
                                + "- {name: slots, match: {api: slots}, per: global, algorithm: in-flight, limits: "
                                + SLOTS + ", timeout: 5s}\n- {name: trial" + edit
                                + ", match: {path: /client}, limits: 1/s, shadow: true}\n",
                        ""));
    }

    private void run(List<SoakNode> nodes, RedisServer redis, Path rules, SoakFeatures features) throws IOException {
        ExecutorService threads = Executors.newCachedThreadPool();
        List<CompletableFuture<Void>> clients = Stream.of(
                        ROUTES.stream()
                                .flatMap(route ->
                                        Collections.<Runnable>nCopies(route.connections(), () -> ask(route, nodes))
                                                .stream()),
                        Collections.<Runnable>nCopies(2 * SLOTS, () -> holdSlots(nodes)).stream(),
                        Stream.<Runnable>of(() -> misbehave(nodes), () -> {
                            for (int round = 1; micros() < end; round++) {
                                features.round(
                                        round, nodes.get(round % 2), nodes.get(1 - round % 2), redis, phase::get);
                                proxyRoutes.round(nodes.get(round % 2));
                            }
                        }),
                        overloads(nodes))
                .flatMap(tasks -> tasks)
                .map(task -> CompletableFuture.runAsync(task, threads))
                .toList();
        // The last node is restarted now and then, so only the memory of the others must stay flat.
        List<Node> steady = List.of(nodes.get(0).node(), nodes.get(1).node());
        for (int second = 1; micros() < end; second++) {
            sleepUntil(began + second * Micros.SECOND);
            if (second % 7 == 0) {
                Files.writeString(rules, rules(second));
            }
            if (second % CYCLE_SECONDS == 15) {
                fault(
                        second / CYCLE_SECONDS,
                        redis,
                        nodes.stream().map(SoakNode::node).toList());
            } else if (second % CYCLE_SECONDS == 1 && second > 1) {
                logs.append(nodes.get(2).restart());
            }
            memory.add(new double[] {
                steady.stream().mapToDouble(Soak::residentBytes).max().orElseThrow(),
                steady.stream()
                        .mapToDouble(node -> node.metric("sluice_heap_used_bytes"))
                        .max()
                        .orElseThrow(),
                redis.info("used_memory:")
            });
        }
        clients.forEach(CompletableFuture::join);
        threads.shutdown();
    }

    /** The two nodes that are never restarted take turns to be flooded. */
    private Stream<Runnable> overloads(List<SoakNode> nodes) {
        return Stream.of(
                () -> {
                    for (int round = 0; micros() + 10 * Micros.SECOND < end; round++) {
                        overload.fairRound(nodes.get(round % 2), nodes.get(1 - round % 2), phase::get);
                    }
                },
                () -> {
                    for (int round = 0; micros() + SoakOverload.ROUND_MICROS < end; round++) {
                        overload.autoRound(nodes.get(round % 2));
                    }
                });
    }

    /** Takes a slot on one node and gives it back on another. A permit from an outage then waits for its timeout. */
    private void holdSlots(List<SoakNode> nodes) {
        ThreadLocalRandom random = ThreadLocalRandom.current();
        while (micros() < end) {
            int before = phase.get();
            String permit = nodes.get(random.nextInt(2))
                    .node()
                    .check("{'api': 'slots', 'waitMs': 500}")
                    .getString("permit");
            int held = permit == null ? 0 : slotsHeld.incrementAndGet();
            if (before % 2 == 0 && phase.get() == before) {
                mostSlotsHeld.accumulateAndGet(held, Math::max);
            }
            sleepUntil(micros() + 50 * Micros.MILLI);
            if (permit != null) {
                slotsHeld.decrementAndGet();
                String answer = Wire.post(
                                nodes.get(random.nextInt(2)).node().port(),
                                "/v1/settle",
                                "{\"permit\": \"" + permit + "\"}")
                        .body();
                settled.add(answer.contains("true") ? 1 : 0);
            }
        }
    }

    private void misbehave(List<SoakNode> nodes) {
        Mischief mischief = new Mischief();
        for (int turn = 0; micros() < end; turn++) {
            SoakNode victim = nodes.get(turn % nodes.size());
            mischief.strike(turn % 2 == 0 ? victim.proxyPort : victim.node().port());
            sleepUntil(micros() + 100 * Micros.MILLI);
        }
    }

    /** Sends one request, on a connection that is opened again when its node has restarted. */
    private static int send(SoakNode target, Map<Node, Wire> wires, Route route, String client) {
        boolean proxied = route.name().equals("proxied");
        target.inUse.lock();
        try {
            return wires.computeIfAbsent(target.node(), node -> new Wire(proxied ? target.proxyPort : node.port()))
                    .send(
                            proxied
                                    ? Wire.request("GET", "/proxied")
                                    : Wire.request(
                                            "GET",
                                            "/v1/forward-auth",
                                            "X-Forwarded-Uri: /" + route.name(),
                                            "X-Client-Id: " + client))
                    .read()
                    .status();
        } finally {
            target.inUse.unlock();
        }
    }

    private void ask(Route route, List<SoakNode> nodes) {
        long pause = Micros.SECOND * route.connections() / route.perSecond();
        Map<Node, Wire> wires = new HashMap<>();
        try {
            for (long asked = micros(); asked < end; asked = micros()) {
                // There are twenty clients at a time and four new ones a second. One request in four has a new name.
                ThreadLocalRandom random = ThreadLocalRandom.current();
                boolean passing = random.nextInt(4) == 0;
                String client = passing
                        ? "once-" + random.nextLong()
                        : "client-" + ((asked - began) / 250_000 + random.nextInt(20));
                // The nodes take turns with each counter, as behind a round-robin balancer.
                String counted = route.keys().equals("per: client") ? client : route.name();
                SoakNode target = nodes.get(
                        turns.merge(Math.floorMod(counted.hashCode(), 1 << 16), 1, Integer::sum) % nodes.size());
                int before = phase.get();
                int status = send(target, wires, route, client);
                long answered = micros();
                statuses.merge(status, 1L, Long::sum);
                boolean perClient = route.keys().equals("per: client");
                if (status == 200 && !(perClient && passing)) {
                    Seen counter = seen.computeIfAbsent(route, any -> new ConcurrentHashMap<>())
                            .computeIfAbsent(
                                    perClient ? client : "", any -> new Seen(new Admissions(), new Admissions()));
                    counter.always().add(asked, answered);
                    if (before % 2 == 0 && phase.get() == before) {
                        counter.calm().add(asked, answered);
                    }
                }
                sleepUntil(asked + pause);
            }
        } finally {
            wires.values().forEach(Wire::close);
        }
    }

    private void fault(int number, RedisServer redis, List<Node> nodes) {
        if (number % 4 == 3) {
            redis.call("SCRIPT", "FLUSH");
            return;
        }
        String name = List.of("frozen", "killed and restarted empty", "all clients paused")
                .get(number % 4);
        Runnable repair;
        phase.incrementAndGet();
        if (number % 4 == 0) {
            redis.signal("STOP");
            repair = () -> redis.signal("CONT");
        } else if (number % 4 == 1) {
            redis.close();
            repair = redis::start;
        } else {
            redis.call("CLIENT", "PAUSE", FAULT_SECONDS * 1_000);
            repair = () -> {};
        }
        sleepUntil(micros() + FAULT_SECONDS * Micros.SECOND);
        repair.run();
        long repaired = micros();
        Child.eventually(() -> nodes.stream().allMatch(node -> node.metric("sluice_store_fallback") == 0));
        slowestReturn.merge(name, (micros() - repaired) / Micros.MILLI, Math::max);
        phase.incrementAndGet();
    }

    private boolean judgeAnswers() {
        System.out.println("Statuses: " + statuses + "\nSlowest return to Redis, in ms: " + slowestReturn);
        boolean passed = statuses.keySet().equals(Set.of(200, 429)) && Collections.max(slowestReturn.values()) <= 5_000;

        System.out.printf(
                "slots   limit %4d: at most %d held away from faults; %d permits settled%n",
                SLOTS, mostSlotsHeld.get(), settled.sum());
        passed &= mostSlotsHeld.get() == SLOTS && settled.sum() > 0;
        for (Route route : ROUTES) {
            Collection<Seen> counters = seen.get(route).values();
            long window = route.windowSeconds() * Micros.SECOND;
            int calm = counters.stream()
                    .mapToInt(counter -> counter.calm().busiestWindow(window))
                    .max()
                    .orElseThrow();
            int always = counters.stream()
                    .mapToInt(counter -> counter.always().busiestWindow(window))
                    .max()
                    .orElseThrow();
            System.out.printf(
                    "%-7s limit %4d: busiest window %4d, or %4d around a fault; %d counters%n",
                    route.name(), route.limit(), calm, always, counters.size());
            passed &= calm <= route.limit() && calm >= route.limit() * 9 / 10 && always <= route.limit() * 11 / 10;
        }
        return passed;
    }

    /** Once the clients have gone, nothing may wait or hold a slot. */
    private static boolean judgeIdle(List<SoakNode> nodes) {
        long taken = SLOTS - nodes.get(0).node().remaining("{'api': 'slots'}");
        double waiting = nodes.stream()
                .mapToDouble(each -> each.node().metric("sluice_queue_waiters"))
                .sum();
        System.out.printf("At the end: %d slots taken, %.0f requests waiting%n", taken, waiting);
        return taken == 0 && waiting == 0;
    }

    /** Compares the last quarter of the run with the second. The heap's lowest point stands for what is live in it. */
    private boolean judgeMemory() {
        boolean passed = true;
        List<String> names = List.of("A node's resident memory", "A node's heap", "Redis's memory");
        for (int i = 0; i < names.size(); i++) {
            double early = level(i, 1);
            double late = level(i, 3);
            System.out.printf("%s: %.1f MB in the second quarter, %.1f MB in the last%n", names.get(i), early, late);
            passed &= late <= early * 1.1 + 2;
        }
        return passed;
    }

    private double level(int figure, int quarter) {
        var samples = memory.subList(memory.size() * quarter / 4, memory.size() * (quarter + 1) / 4).stream()
                .mapToDouble(sample -> sample[figure] / (1 << 20))
                .summaryStatistics();
        return figure == 1 ? samples.getMin() : samples.getAverage();
    }

    private static double residentBytes(Node node) {
        try {
            Matcher resident = Pattern.compile("VmRSS:\\s+(\\d+)")
                    .matcher(Files.readString(Path.of("/proc/" + node.child().pid() + "/status")));
            return resident.results()
                    .mapToDouble(kilobytes -> 1024.0 * Long.parseLong(kilobytes.group(1)))
                    .findFirst()
                    .orElseThrow();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static void sleepUntil(long micros) {
        while (micros() < micros) {
            LockSupport.parkNanos(1_000 * (micros - micros()));
        }
    }

    private static long micros() {
        return System.nanoTime() / 1_000;
    }
}
