package dev.sluice.bench;

import dev.sluice.Admissions;
import dev.sluice.Child;
import dev.sluice.Node;
import dev.sluice.RedisServer;
import dev.sluice.Wire;
import dev.sluice.core.Micros;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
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
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Three nodes on one Redis, under churning clients, reloads, queues and faults. It judges them only by what the clients
 * saw, with none of the service's code, and by the processes' memory. The argument is the number of minutes.
 */
public final class Soak {
    /** A route with a rule of its own, and the load on it. */
    private record Route(String name, int limit, int windowSeconds, String keys, int perSecond, int connections) {}

    /** What the clients of one counter saw: at all times, and away from faults. */
    private record Seen(Admissions always, Admissions calm) {}

    private static final List<Route> ROUTES = List.of(
            new Route("client", 24, 2, "per: client", 800, 4),
            new Route("global", 300, 1, "per: global", 600, 4),
            new Route("leased", 1_000, 1, "per: global, sync: lease", 1_600, 4),
            new Route("queued", 50, 1, "per: global, queue: {wait: 1s, size: 8}", 120, 24));
    private static final int CYCLE_SECONDS = 30;
    private static final int FAULT_SECONDS = 3;

    private final Map<Route, Map<String, Seen>> seen = new ConcurrentHashMap<>();
    private final Map<Integer, Long> statuses = new ConcurrentHashMap<>();
    private final Map<Integer, Integer> turns = new ConcurrentHashMap<>();
    private final Map<String, Long> slowestReturn = new TreeMap<>();
    private final List<double[]> memory = new ArrayList<>();
    private final long began = micros();
    private final long end;

    /** Odd from the start of a fault until all nodes are back on Redis. */
    private final AtomicInteger phase = new AtomicInteger();

    private Soak(int minutes) {
        end = began + minutes * Micros.MINUTE;
    }

    public static void main(String[] args) throws IOException {
        Path rules = Files.writeString(Files.createTempFile("soak", ".yaml"), rules(0));
        rules.toFile().deleteOnExit();
        boolean passed;
        try (RedisServer redis = new RedisServer().start();
                Node a = new Node(
                        "-Xmx256m", "sluice.rules=" + rules, RedisServer.hosts(redis), "sluice.admin-token=soak");
                Node b = new Node(
                        "-Xmx256m", "sluice.rules=" + rules, RedisServer.hosts(redis), "sluice.admin-token=soak");
                Node c = new Node("-Xmx256m", "sluice.rules=" + rules, RedisServer.hosts(redis))) {
            List<Node> nodes = List.of(a.ready(), b.ready(), c.ready());
            Child.eventually(() -> nodes.stream().allMatch(node -> node.metric("sluice_nodes") == 3));
            Soak soak = new Soak(Integer.parseInt(args[0]));
            soak.run(nodes, redis, rules);
            boolean quiet =
                    nodes.stream().noneMatch(node -> node.child().output().contains("ERROR"));
            passed = !List.of(soak.judgeAnswers(), soak.judgeMemory(), quiet).contains(false);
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
                        "rules:\n- {name: trial" + edit + ", match: {path: /client}, limits: 1/s, shadow: true}\n",
                        ""));
    }

    private void run(List<Node> nodes, RedisServer redis, Path rules) throws IOException {
        ExecutorService threads = Executors.newCachedThreadPool();
        List<CompletableFuture<Void>> clients = ROUTES.stream()
                .flatMap(route -> IntStream.range(0, route.connections())
                        .mapToObj(i -> CompletableFuture.runAsync(() -> ask(route, nodes), threads)))
                .toList();
        for (int second = 1; micros() < end; second++) {
            sleepUntil(began + second * Micros.SECOND);
            if (second % 7 == 0) {
                Files.writeString(rules, rules(second));
            }
            if (second % CYCLE_SECONDS == 15) {
                fault(second / CYCLE_SECONDS, redis, nodes);
            }
            memory.add(new double[] {
                nodes.stream().mapToDouble(Soak::residentBytes).max().orElseThrow(),
                nodes.stream()
                        .mapToDouble(node -> node.metric("sluice_heap_used_bytes"))
                        .max()
                        .orElseThrow(),
                redis.info("used_memory:")
            });
        }
        clients.forEach(CompletableFuture::join);
        threads.shutdown();
    }

    private void ask(Route route, List<Node> nodes) {
        long pause = Micros.SECOND * route.connections() / route.perSecond();
        List<Wire> wires = nodes.stream().map(node -> new Wire(node.port())).toList();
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
                Wire wire = wires.get(
                        turns.merge(Math.floorMod(counted.hashCode(), 1 << 16), 1, Integer::sum) % wires.size());
                int before = phase.get();
                int status = wire.send(Wire.request(
                                "GET",
                                "/v1/forward-auth",
                                "X-Forwarded-Uri: /" + route.name(),
                                "X-Client-Id: " + client))
                        .read()
                        .status();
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
            wires.forEach(Wire::close);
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
