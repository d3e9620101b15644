package dev.sluice.store.redis;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.RedisServer;
import dev.sluice.engine.decision.Charges;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Store;
import dev.sluice.rules.limit.Algorithm;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.Mode;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.store.shared.Fleet;
import dev.sluice.store.shared.Namespace;
import dev.sluice.support.time.Micros;
import dev.sluice.support.time.SystemClock;
import io.vertx.core.Context;
import io.vertx.core.Vertx;
import io.vertx.redis.client.Command;
import io.vertx.redis.client.Redis;
import io.vertx.redis.client.RedisConnection;
import io.vertx.redis.client.RedisOptions;
import io.vertx.redis.client.Request;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Redis's CPU and memory for Sluice's script and for the usual sorted-set script. Both get the same load: 64 requests
 * at a time, 64,000 a second, all admitted, in logs that hold 1,000 entries and turn over. Of three rounds, the one
 * with the median ratio is shown.
 */
public final class RedisCost {
    private static final int AT_ONCE = 64;
    private static final int PER_SECOND = 64_000;
    private static final int LOG_LENGTH = 1_000;
    private static final int LIMIT = 1_000_000;
    private static final String SORTED_SET = """
            redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, ARGV[1] - ARGV[2])
            if redis.call('ZCARD', KEYS[1]) >= tonumber(ARGV[3]) then return 0 end
            redis.call('ZADD', KEYS[1], ARGV[1], ARGV[4])
            redis.call('PEXPIRE', KEYS[1], ARGV[2])
            return 1
            """;

    /** Asks for the requests with these numbers, and says whether all were admitted. */
    private interface Contender {
        CompletableFuture<Boolean> ask(int firstRequest, int keys, long windowMillis);
    }

    private record Cost(double micros, double bytes) {}

    private RedisCost() {}

    public static void main(String[] args) {
        Vertx vertx = Vertx.vertx();
        SystemClock clock = new SystemClock();
        try (RedisServer redis = new RedisServer().start()) {
            RedisOptions options = new RedisOptions().setConnectionString(redis.uri());
            Context loop = vertx.getOrCreateContext();
            Fleet fleet = new Fleet(
                    new RedisBackend(vertx, options, Namespace.DEFAULT, Duration.ofSeconds(10), 1, clock),
                    new Fleet.Self(1, null, null),
                    new MemoryStore(clock, 0),
                    clock);
            fleet.start().join();
            Contender sortedSet = sortedSet(vertx, options, redis);
            Contender sluice = sluice(fleet.store(), loop);
            for (int keys : new int[] {1, 128}) {
                List<List<Cost>> rounds = Stream.generate(
                                () -> List.of(measure(sortedSet, keys, redis), measure(sluice, keys, redis)))
                        .limit(3)
                        .sorted(Comparator.comparingDouble(
                                round -> round.get(0).micros() / round.get(1).micros()))
                        .toList();
                Cost usual = rounds.get(1).get(0);
                Cost ours = rounds.get(1).get(1);
                System.out.printf(
                        "%3d counters: %.2f µs an admission against %.2f, %.1f times less%n",
                        keys, ours.micros(), usual.micros(), usual.micros() / ours.micros());
                if (keys > 1) {
                    System.out.printf(
                            "logs of 1,000: %.1f bytes an entry against %.1f, %.1f times less%n",
                            ours.bytes(), usual.bytes(), usual.bytes() / ours.bytes());
                }
            }
            long calls = redis.scriptCalls();
            long began = System.nanoTime();
            for (int i = 0; i < 10_003; i++) {
                LockSupport.parkNanos(began + i * 100_000L - System.nanoTime());
                Charges.admits(fleet.store(), Charges.sliding("abuse", "mallory", Charges.limit(3, 10)));
            }
            System.out.printf(
                    "10,000 refusals in %.1f s: %d calls%n",
                    (System.nanoTime() - began) / 1e9, redis.scriptCalls() - calls - 3);
            fleet.stop().join();
        } finally {
            vertx.close();
        }
    }

    private static Cost measure(Contender contender, int keys, RedisServer redis) {
        redis.call("FLUSHALL");
        long windowMillis = 1_000L * LOG_LENGTH * keys / PER_SECOND;
        int warmUp = keys == 1 ? PER_SECOND : 3 * PER_SECOND;
        int measured = 2 * PER_SECOND;
        double cpu = 0;
        long began = System.nanoTime();
        for (int request = 0; request < warmUp + measured; request += AT_ONCE) {
            cpu = request == warmUp ? cpuSeconds(redis) : cpu;
            LockSupport.parkNanos(began + request * (1_000_000_000L / PER_SECOND) - System.nanoTime());
            if (!contender.ask(request, keys, windowMillis).join()) {
                throw new IllegalStateException("A request was not admitted");
            }
        }
        double micros = (cpuSeconds(redis) - cpu) * 1e6 / measured;
        long bytes = keys == 1
                ? 0
                : redis.call("KEYS", "*{*").stream()
                        .mapToLong(key -> redis.number("MEMORY", "USAGE", key, "SAMPLES", 0))
                        .sum();
        return new Cost(micros, (double) bytes / keys / LOG_LENGTH);
    }

    private static double cpuSeconds(RedisServer redis) {
        return redis.info("used_cpu_sys:") + redis.info("used_cpu_user:");
    }

    private static Contender sortedSet(Vertx vertx, RedisOptions options, RedisServer redis) {
        String sha = redis.text("SCRIPT", "LOAD", SORTED_SET);
        RedisConnection connection = Redis.createClient(vertx, options)
                .connect()
                .toCompletionStage()
                .toCompletableFuture()
                .join();
        return (first, keys, windowMillis) -> {
            long now = System.currentTimeMillis();
            List<Request> pipeline = IntStream.range(first, first + AT_ONCE)
                    .mapToObj(i -> Request.cmd(Command.EVALSHA)
                            .arg(sha)
                            .arg(1)
                            .arg("{client-" + i % keys + "}")
                            .arg(now)
                            .arg(windowMillis)
                            .arg(LIMIT)
                            .arg(now + "-" + i))
                    .toList();
            return connection
                    .batch(pipeline)
                    .map(replies -> replies.stream().allMatch(reply -> reply.toInteger() == 1))
                    .toCompletionStage()
                    .toCompletableFuture();
        };
    }

    /** Asks from the event loop, as requests that were read in one turn of it do. */
    private static Contender sluice(Store store, Context loop) {
        return (first, keys, windowMillis) -> {
            List<Limit> limits = List.of(new Limit(LIMIT, windowMillis * Micros.MILLI));
            CounterSpec spec = Charges.spec("r", Algorithm.SLIDING_WINDOW, limits.get(0));
            Executor onLoop = task -> loop.runOnContext(ignored -> task.run());
            return completedFuture(first)
                    .thenComposeAsync(
                            start -> IntStream.range(start, start + AT_ONCE)
                                    .mapToObj(i -> store.decide(
                                            List.of(Charges.charge(spec, "client-" + i % keys, limits, 1)),
                                            Mode.CONSUME))
                                    .map(verdict -> verdict.thenApply(Decision::allowed))
                                    .reduce((a, b) -> a.thenCombine(b, Boolean::logicalAnd))
                                    .orElseThrow(),
                            onLoop);
        };
    }
}
