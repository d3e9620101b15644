package dev.sluice.bench;

import com.google.common.util.concurrent.RateLimiter;
import io.github.bucket4j.Bucket;
import io.github.resilience4j.ratelimiter.RateLimiterConfig;
import io.github.resilience4j.ratelimiter.internal.AtomicRateLimiter;
import java.io.File;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiPredicate;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/** The limiters that are compared, each as "may this client in?", with its library's default clock. */
public enum Contender {
    SLUICE,
    /** The sluice-core.jar that the variable OTHER_JAR names. */
    OTHER_BUILD,
    BUCKET4J,
    GUAVA,
    RESILIENCE4J;

    Predicate<String> limiter(int count, Duration window) {
        return switch (this) {
            case SLUICE, OTHER_BUILD -> {
                BiPredicate<String, String> sluice =
                        sluice("rules: [{name: default, limits: " + count + "/" + window.toMillis() + "ms}]");
                yield client -> sluice.test(client, null);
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

    /** This build or the other one with these rules, as "may this client in from this address?". */
    BiPredicate<String, String> sluice(String rules) {
        return this == SLUICE ? new SluiceLibrary(rules) : otherBuild(rules);
    }

    @SuppressWarnings("unchecked") // The class has this type in every build.
    private static BiPredicate<String, String> otherBuild(String rules) {
        String path = System.getenv("OTHER_JAR") + File.pathSeparator + System.getProperty("java.class.path");
        try {
            List<URL> urls = new ArrayList<>();
            for (String entry : path.split(File.pathSeparator, -1)) {
                urls.add(Path.of(entry).toRealPath().toUri().toURL());
            }
            ClassLoader loader = new URLClassLoader(urls.toArray(URL[]::new), ClassLoader.getPlatformClassLoader());
            return (BiPredicate<String, String>) loader.loadClass(SluiceLibrary.class.getName())
                    .getConstructor(String.class)
                    .newInstance(rules);
        } catch (IOException | ReflectiveOperationException e) {
            throw new IllegalStateException("OTHER_JAR must name another build's sluice-core.jar", e);
        }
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
