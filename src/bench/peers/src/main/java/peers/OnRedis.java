package peers;

import dev.sluice.api.RateLimiter;
import io.github.bucket4j.BucketConfiguration;
import io.github.bucket4j.redis.lettuce.Bucket4jLettuce;
import io.lettuce.core.RedisClient;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.redisson.Redisson;
import org.redisson.api.RRateLimiter;
import org.redisson.api.RateType;
import org.redisson.config.Config;

/** Admissions a second on the Redis whose URI is the argument. The libraries take turns, and each figure is a median. */
public final class OnRedis {
    private static final int CLIENTS = 10_000;
    private static final int LIMIT = 1_000_000;
    private static final int ROUNDS = 5;
    private static final String[] NAMES =
            IntStream.range(0, CLIENTS).mapToObj(i -> "client-" + i).toArray(String[]::new);

    private OnRedis() {}

    public static void main(String[] arguments) throws InterruptedException {
        Map<String, IntPredicate> libraries = new LinkedHashMap<>();
        libraries.put("Sluice", sluice(arguments[0]));
        libraries.put("Bucket4j on Lettuce", bucket4j(arguments[0]));
        libraries.put("Redisson", redisson(arguments[0]));
        for (IntPredicate library : libraries.values()) {
            rate(library, 32, CLIENTS, 12);
        }
        for (int threads : new int[] {32, 1}) {
            for (int clients : new int[] {CLIENTS, 1}) {
                Map<String, long[]> rates = new LinkedHashMap<>();
                for (int round = 0; round < ROUNDS; round++) {
                    for (Map.Entry<String, IntPredicate> library : libraries.entrySet()) {
                        rates.computeIfAbsent(library.getKey(), name -> new long[ROUNDS])[round] =
                                rate(library.getValue(), threads, clients, 1);
                    }
                }
                rates.values().forEach(Arrays::sort);
                System.out.print(threads + " threads, " + clients + " clients:");
                rates.forEach((name, sorted) -> System.out.print("  " + name + " " + sorted[ROUNDS / 2]));
                System.out.println();
            }
        }
        System.exit(0);
    }

    private static IntPredicate sluice(String uri) {
        RateLimiter limiter = RateLimiter.embedded()
                .rules("rules: [{name: bench, limits: " + LIMIT + "/s, on-store-failure: deny}]")
                .redis(uri)
                .storeTimeout(Duration.ofSeconds(10))
                .build();
        return client -> limiter.tryAcquire(NAMES[client]).granted();
    }

    private static IntPredicate bucket4j(String uri) {
        var buckets = Bucket4jLettuce.casBasedBuilder(RedisClient.create(uri)).build();
        BucketConfiguration limit = BucketConfiguration.builder()
                .addLimit(bandwidth -> bandwidth.capacity(LIMIT).refillGreedy(LIMIT, Duration.ofSeconds(1)))
                .build();
        var proxies = Stream.of(NAMES)
                .map(name -> buckets.getProxy(("bucket4j:" + name).getBytes(), () -> limit))
                .toList();
        return client -> proxies.get(client).tryConsume(1);
    }

    private static IntPredicate redisson(String uri) {
        Config config = new Config();
        config.useSingleServer().setAddress(uri);
        List<RRateLimiter> limiters =
                Stream.of(NAMES).map(Redisson.create(config)::getRateLimiter).toList();
        limiters.forEach(limiter -> limiter.trySetRate(RateType.OVERALL, LIMIT, Duration.ofSeconds(1)));
        return client -> limiters.get(client).tryAcquire();
    }

    /** Only admissions count, so a library that fails or refuses gains nothing by it. */
    private static long rate(IntPredicate library, int threadCount, int clients, int seconds)
            throws InterruptedException {
        LongAdder admitted = new LongAdder();
        long start = System.nanoTime();
        long end = start + Duration.ofSeconds(seconds).toNanos();
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < threadCount; i++) {
            threads.add(new Thread(() -> {
                while (System.nanoTime() < end) {
                    admitted.add(library.test(ThreadLocalRandom.current().nextInt(clients)) ? 1 : 0);
                }
            }));
        }
        threads.forEach(Thread::start);
        for (Thread thread : threads) {
            thread.join();
        }
        return Math.round(admitted.sum() * 1e9 / (System.nanoTime() - start));
    }
}
