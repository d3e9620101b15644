package dev.sluice.api;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.RedisServer;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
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
    void noSuccessStaysChargedUnderALeaseHoweverManyAreUnderWay() {
        String rule = "limits: 1000000/hour, sync: lease, count-when: {status: 401}";
        try (RedisServer redis = new RedisServer().start()) {
            try (RateLimiter limiter = onRedis(redis, rule)) {
                SplittableRandom random = new SplittableRandom(1);
                CompletableFuture.allOf(IntStream.range(0, 32)
                                .mapToObj(caller -> succeed(limiter, random.split(), 40))
                                .toArray(CompletableFuture<?>[]::new))
                        .join();
            }
            try (RateLimiter other = onRedis(redis, rule)) {
                assertThat(remaining(other)).isEqualTo(1_000_000);
            }
        }
    }

    /** The calls take different times, so that they end in another order than they began, and under another lease. */
    private static CompletableFuture<Void> succeed(RateLimiter limiter, SplittableRandom random, int calls) {
        return calls == 0
                ? CompletableFuture.completedFuture(null)
                : limiter.acquireAsync(Call.anonymous(), Duration.ZERO)
                        .thenComposeAsync(
                                permit -> {
                                    permit.reportStatus(200);
                                    return permit.closeAsync();
                                },
                                CompletableFuture.delayedExecutor(
                                        random.nextLong(random.nextInt(8) == 0 ? 500 : 20), TimeUnit.MILLISECONDS))
                        .thenCompose(closed -> succeed(limiter, random, calls - 1));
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

    @Test
    void underALeaseEveryForgivenCallGetsItsChargeBack() {
        try (RedisServer redis = new RedisServer().start()) {
            String rule = "sync: lease, limits: 100000/minute, count-when: {status: 401}";
            try (RateLimiter limiter = onRedis(redis, rule)) {
                Random random = new Random(1);
                List<Permit> open = new ArrayList<>();
                for (int call = 0; call < 4_000 || !open.isEmpty(); call++) {
                    if (call < 4_000) {
                        open.add(limiter.tryAcquire(Call.anonymous()));
                    }
                    if (call >= 4_000 || open.size() > 1_000) {
                        Permit permit = open.remove(random.nextInt(open.size()));
                        permit.reportStatus(200);
                        permit.close();
                    }
                }
            }
            try (RateLimiter other = onRedis(redis, rule)) {
                assertThat(remaining(other)).isEqualTo(100_000);
            }
        }
    }
}
