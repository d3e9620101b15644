package dev.sluice.api;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.Child;
import dev.sluice.RedisServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

class EmbeddedLimiterTest extends RateLimiterContract {
    @Override
    RateLimiter newLimiter() {
        return RateLimiter.embedded().rules(RULES).build();
    }

    @Test
    void waitersAreAnsweredInOrderAsTheTestClockMoves() {
        TestClock clock = new TestClock(Instant.parse("2027-01-01T00:00:00Z"));
        try (RateLimiter limiter =
                RateLimiter.embedded().limits("1/minute").clock(clock).build()) {
            List<CompletableFuture<Permit>> calls = Stream.generate(
                            () -> limiter.acquireAsync(Call.by("ana"), Duration.ofHours(1)))
                    .limit(3)
                    .toList();
            clock.advance(Duration.ofMinutes(1));
            assertThat(calls.get(1).join().granted()).isTrue();
            assertThat(calls.get(2)).isNotDone();
        }
    }

    @Test
    void countersOutlastTheLimiterInAStateDirectoryAndAMistakeNamesItsLine(@TempDir Path folder) throws IOException {
        Path file = Files.writeString(folder.resolve("rules.yaml"), "rules:\n  - {name: r, limits: often}");
        EmbeddedBuilder builder = RateLimiter.embedded().rulesFile(file).stateDirectory(folder.resolve("state"));
        assertThatThrownBy(builder::build)
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining("rules.yaml:2:");
        for (boolean granted : List.of(true, false)) {
            try (RateLimiter limiter = builder.limits("1/hour").build()) {
                assertThat(limiter.tryAcquire("ana").granted()).isEqualTo(granted);
                assertThatThrownBy(builder::build).hasMessageContaining("in use");
            }
        }
    }

    @Test
    void twoLimitersShareALimitThroughRedis() {
        Set<Thread> before = Thread.getAllStackTraces().keySet();
        try (RedisServer redis = new RedisServer().start()) {
            assertShareALimit(RateLimiter.embedded().name("shared").redis(redis.uri()));
        }
        Child.eventually(() -> Thread.getAllStackTraces().keySet().stream()
                .noneMatch(
                        thread -> !before.contains(thread) && thread.getName().matches("sluice-overrides|vert.*")));
    }

    @Test
    @Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
    void permitsCanBeClosedAfterTheirLimiter() {
        try (RedisServer redis = new RedisServer().start()) {
            List<Permit> permits;
            try (RateLimiter limiter = RateLimiter.embedded()
                    .rules("rules: [{name: slots, algorithm: in-flight, limits: 3}]")
                    .redis(redis.uri())
                    .storeTimeout(Duration.ofSeconds(20))
                    .build()) {
                permits = Stream.generate(() -> limiter.tryAcquire("ana"))
                        .limit(3)
                        .toList();
            }
            assertThat(permits).allMatch(Permit::granted).allSatisfy(Permit::close);
        }
    }

    @Test
    void twoLimitersShareALimitThroughACluster() {
        List<RedisServer> cluster = RedisServer.cluster();
        try {
            assertShareALimit(RateLimiter.embedded()
                    .name("shared")
                    .redisCluster(cluster.get(0).uri()));
        } finally {
            cluster.forEach(RedisServer::close);
        }
    }

    @Test
    void twoLimitersShareALimitThroughSentinel() {
        try (RedisServer primary = new RedisServer().start();
                RedisServer sentinel =
                        new RedisServer("sentinel monitor main 127.0.0.1 " + primary.port() + " 1").start()) {
            assertShareALimit(RateLimiter.embedded().name("shared").redisSentinel("main", sentinel.uri()));
        }
    }

    private static void assertShareALimit(EmbeddedBuilder builder) {
        builder.limits("10/hour").storeTimeout(Duration.ofSeconds(20));
        try (RateLimiter one = builder.build();
                RateLimiter other = builder.build()) {
            assertThat(IntStream.range(0, 40)
                            .filter(i ->
                                    (i % 2 == 0 ? one : other).tryAcquire("ana").granted()))
                    .hasSize(10);
        }
    }

    @Test
    void limitsOnRedisNeedANameThatKeepsThemApart() {
        try (RedisServer redis = new RedisServer().start()) {
            Function<String, EmbeddedBuilder> onRedis = limit ->
                    RateLimiter.embedded().limits(limit).redis(redis.uri()).storeTimeout(Duration.ofSeconds(20));
            assertThatThrownBy(() -> onRedis.apply("3/hour").build())
                    .isInstanceOf(IllegalStateException.class)
                    .hasMessageContaining("name(\"sms\")");
            try (RateLimiter texts = onRedis.apply("3/hour").name("sms").build();
                    RateLimiter searches = onRedis.apply("100/s").name("search").build()) {
                IntStream.range(0, 5).forEach(i -> searches.tryAcquire("ana"));
                assertThat(IntStream.range(0, 4)
                                .mapToObj(
                                        i -> texts.tryAcquire("ana").refusedBy().orElse("nothing")))
                        .containsExactly("nothing", "nothing", "nothing", "sms");
            }
        }
    }

    @Test
    void aHundredLimitersShareTheirThreads() {
        Set<Thread> before = Thread.getAllStackTraces().keySet();
        List<RateLimiter> limiters =
                Stream.generate(() -> RateLimiter.of("1/30m")).limit(100).toList();
        try {
            limiters.forEach(limiter -> {
                limiter.tryAcquire("ana");
                assertThat(limiter.acquireAsync(Call.by("ana"), Duration.ofHours(1)))
                        .isNotDone();
            });
            assertThat(Thread.getAllStackTraces().keySet())
                    .filteredOn(thread -> !before.contains(thread))
                    .hasSizeLessThan(5);
        } finally {
            limiters.forEach(RateLimiter::close);
        }
    }

    @Test
    void aBurstMakesATokenBucket() {
        TestClock clock = new TestClock(Instant.parse("2027-01-01T00:00:00Z"));
        try (RateLimiter limiter =
                RateLimiter.embedded().limits("10/s burst 1").clock(clock).build()) {
            assertThat(limiter.tryAcquire("ana").granted()).isTrue();
            assertThat(limiter.tryAcquire("ana").retryAfter()).hasValue(Duration.ofMillis(100));
        }
        assertThatThrownBy(() -> RateLimiter.of("1/s", "2/s"))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining("two limits have the same window");
    }

    @Test
    void limitsFromCodeHaveTheCountersOfTheSameRuleInAFile(@TempDir Path folder) {
        try (RateLimiter limiter = RateLimiter.embedded()
                .rules("rules: [{name: default, limits: 1/hour}]")
                .stateDirectory(folder)
                .build()) {
            assertThat(limiter.tryAcquire("ana").granted()).isTrue();
        }
        try (RateLimiter limiter =
                RateLimiter.embedded().limits("1/hour").stateDirectory(folder).build()) {
            assertThat(limiter.tryAcquire("ana").granted()).isFalse();
        }
    }
}
