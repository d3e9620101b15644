package dev.sluice.api;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.RedisServer;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** What closing a permit does to its charges. */
class SettlingTest {
    private final TestClock clock = new TestClock(Instant.parse("2027-01-01T00:00:00Z"));

    private RateLimiter limiter(String rule) {
        return RateLimiter.embedded()
                .rules("rules: [{name: a, " + rule + "}]")
                .clock(clock)
                .build();
    }

    private static RateLimiter onRedis(RedisServer redis, String rule) {
        return RateLimiter.embedded()
                .rules("rules: [{name: a, per: global, " + rule + "}]")
                .redis(redis.uri())
                .storeTimeout(Duration.ofSeconds(30))
                .build();
    }

    private static long remaining(RateLimiter limiter) {
        return limiter.tryAcquire(Call.anonymous().costing(0)).remaining().orElseThrow();
    }

    @Test
    void aPermitKeepsItsSlotUntilItIsClosed() {
        try (RateLimiter limiter = limiter("algorithm: in-flight, limits: 1")) {
            Permit first = limiter.tryAcquire("ana");
            clock.advance(Duration.ofMinutes(6));
            assertThat(limiter.tryAcquire("ana").granted()).isFalse();

            first.close();
            assertThat(limiter.tryAcquire("ana").granted()).isTrue();
        }
    }

    @Test
    void aReportedCostCorrectsAPlainRule() {
        try (RateLimiter limiter = limiter("limits: 10/minute")) {
            try (Permit permit = limiter.tryAcquire(Call.by("ana").costing(10))) {
                permit.reportCost(2);
            }

            assertThat(limiter.tryAcquire(Call.by("ana").costing(5)).remaining())
                    .hasValue(3);
        }
    }

    @Test
    void aWaitThatEndsByATimeoutIsNotChargedLater() {
        try (RateLimiter limiter = limiter("limits: 1/minute")) {
            assertThat(limiter.tryAcquire("ana").granted()).isTrue();
            CompletableFuture<Permit> waiting = limiter.acquireAsync(Call.by("ana"), Duration.ofMinutes(2));

            // This is what orTimeout does when its time is up.
            waiting.completeExceptionally(new TimeoutException());
            clock.advance(Duration.ofSeconds(61));

            assertThat(limiter.tryAcquire("ana").granted()).isTrue();
        }
    }

    @Test
    void onRedisACostIsCorrectedHoweverManyChargesCameAfterIt() {
        try (RedisServer redis = new RedisServer().start();
                RateLimiter limiter = onRedis(redis, "cost: reported, limits: 100000000/hour")) {
            Permit first = limiter.tryAcquire(Call.anonymous().costing(1_000));
            IntStream.range(0, 21_000)
                    .forEach(i -> limiter.tryAcquire(Call.anonymous().costing(2)));

            first.reportCost(100);
            first.close();

            assertThat(remaining(limiter)).isEqualTo(100_000_000 - 42_100);
        }
    }
}
