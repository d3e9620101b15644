package dev.sluice.bench;

import com.google.common.util.concurrent.RateLimiter;
import io.github.bucket4j.Bucket;
import io.github.resilience4j.ratelimiter.RateLimiterConfig;
import io.github.resilience4j.ratelimiter.internal.AtomicRateLimiter;
import java.time.Duration;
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
                dev.sluice.api.RateLimiter limiter = dev.sluice.api.RateLimiter.embedded()
                        .limits(count + "/" + window.toMillis() + "ms")
                        .maxMemoryBytes(Long.MAX_VALUE)
                        .build();
                yield client -> limiter.tryAcquire(client).granted();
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
