package dev.sluice.bench;

import com.google.common.util.concurrent.RateLimiter;
import dev.sluice.core.Algorithm;
import dev.sluice.core.Charges;
import dev.sluice.core.CounterSpec;
import dev.sluice.core.Limit;
import dev.sluice.core.Mode;
import dev.sluice.core.Store;
import dev.sluice.core.SystemClock;
import dev.sluice.store.memory.MemoryStore;
import io.github.bucket4j.Bucket;
import io.github.resilience4j.ratelimiter.RateLimiterConfig;
import io.github.resilience4j.ratelimiter.internal.AtomicRateLimiter;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/** The limiters that are compared, each as "may this client in?", with its library's default clock. */
public enum Contender {
    SLUICE,
    BUCKET4J,
    GUAVA,
    RESILIENCE4J;

    Predicate<String> limiter(int count, Duration window) {
        return switch (this) {
            case SLUICE -> {
                Limit limit = new Limit(count, window.toNanos() / 1_000);
                List<Limit> limits = List.of(limit);
                CounterSpec spec = Charges.spec("r", Algorithm.SLIDING_WINDOW, limit);
                Store store = new MemoryStore(new SystemClock(), Long.MAX_VALUE);
                yield client -> store.decide(List.of(Charges.charge(spec, client, limits, 1)), Mode.CONSUME)
                        .join()
                        .admitted();
            }
            case BUCKET4J ->
                perClient(
                        client -> Bucket.builder()
                                .addLimit(limit -> limit.capacity(count).refillGreedy(count, window))
                                .build(),
                        bucket -> bucket.tryConsume(1));
            case GUAVA ->
                perClient(client -> RateLimiter.create(count * 1e9 / window.toNanos()), RateLimiter::tryAcquire);
            case RESILIENCE4J -> {
                var config = RateLimiterConfig.custom()
                        .limitForPeriod(count)
                        .limitRefreshPeriod(window)
                        .timeoutDuration(Duration.ZERO)
                        .build();
                yield perClient(client -> new AtomicRateLimiter(client, config), AtomicRateLimiter::acquirePermission);
            }
        };
    }

    private static <T> Predicate<String> perClient(Function<String, T> create, Predicate<T> admits) {
        Map<String, T> limiters = new ConcurrentHashMap<>();
        return client -> {
            T limiter = limiters.get(client);
            return admits.test(limiter != null ? limiter : limiters.computeIfAbsent(client, create));
        };
    }

    static String[] clients(int count) {
        return IntStream.range(0, count).mapToObj(i -> "client-" + i).toArray(String[]::new);
    }
}
