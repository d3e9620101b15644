package dev.sluice.api;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What every implementation must do. The windows are long, or are waited out by the limiter itself. */
abstract class RateLimiterContract {
    static final String RULES = """
            rules:
              - {name: plain, match: {api: plain}, limits: [3/hour, 100/day]}
              - {name: paced, match: {api: paced}, limits: 1/200ms}
              - {name: slots, match: {api: slots}, algorithm: in-flight, limits: 1}
              - {name: tokens, match: {api: tokens}, cost: reported, limits: 100/hour}
              - {name: failures, match: {api: login}, limits: 1/hour, count-when: {status: 401}}
              - {name: strict, match: {api: full}, limits: 1/hour, max-counters: 1}
              - {name: paid, match: {api: paid}, limits: 1/hour, status: 402, message: Pay first}
            """;

    private static final Duration PATIENTLY = Duration.ofMinutes(1);

    private final String client = "é\"" + UUID.randomUUID();
    private RateLimiter limiter;

    abstract RateLimiter newLimiter();

    /** Returns once this many calls are waiting. An embedded limiter has taken a call in by the time that it returns. */
    void awaitWaiters(int count) {}

    @BeforeEach
    void open() {
        limiter = newLimiter();
    }

    @AfterEach
    void close() {
        limiter.close();
    }

    private Call call(String api) {
        return Call.by(client).with("api", api);
    }

    @Test
    void aRefusalNamesItsRuleAndItsWait() {
        assertThat(limiter.tryAcquire(call("plain").costing(2)).remaining()).hasValue(1);
        Permit refused = limiter.tryAcquire(call("plain").costing(2));
        assertThat(List.of(refused.granted(), refused.decided())).containsExactly(false, true);
        assertThat(refused.refusedBy()).hasValue("plain");
        assertThat(refused.retryAfter().orElseThrow()).isBetween(Duration.ofMinutes(50), Duration.ofHours(1));
        assertThat(limiter.tryAcquire(call("plain").costing(4)).retryAfter()).isEmpty();
        assertThat(limiter.tryAcquire(call("plain")).retryAfter()).hasValue(Duration.ZERO);
        assertThat(limiter.tryAcquire(client).remaining()).isEmpty();
    }

    @Test
    void racingThreadsGetExactlyTheLimit() {
        assertThat(IntStream.range(0, 40)
                        .parallel()
                        .filter(i -> limiter.tryAcquire(call("plain")).granted()))
                .hasSize(3);
    }

    @Test
    void acquireWaitsForRoomButNotInVain() throws InterruptedException {
        for (int i = 0; i < 3; i++) {
            assertThat(limiter.acquire(call("paced"), PATIENTLY).granted()).isTrue();
            assertThat(limiter.acquire(call("plain"), PATIENTLY).granted()).isTrue();
        }
        assertThat(limiter.acquire(call("plain"), Duration.ofMinutes(30)).refusedBy())
                .hasValue("plain");
    }

    @Test
    void closingAPermitFreesItsSlotOnceAndACancelledWaiterTakesNone() throws InterruptedException {
        Permit first = limiter.tryAcquire(call("slots"));
        awaitWaiters(0);
        CompletableFuture<Permit> cancelled = limiter.acquireAsync(call("slots"), PATIENTLY);
        awaitWaiters(1);
        cancelled.cancel(true);
        awaitWaiters(0);
        Thread caller = Thread.currentThread();
        CompletableFuture<Void> interrupter = CompletableFuture.runAsync(() -> {
            awaitWaiters(1);
            caller.interrupt();
        });
        assertThatThrownBy(() -> limiter.acquire(call("slots"), PATIENTLY)).isInstanceOf(InterruptedException.class);
        interrupter.join();
        awaitWaiters(0);
        CompletableFuture<Permit> second = limiter.acquireAsync(call("slots"), PATIENTLY);
        assertThat(limiter.tryAcquire(call("slots")).granted()).isFalse();
        first.close();
        assertThat(second.join().granted()).isTrue();
        first.close();
        assertThat(limiter.tryAcquire(call("slots")).granted()).isFalse();
        second.join().close();
        assertThat(limiter.acquire(call("slots"), PATIENTLY).granted()).isTrue();
    }

    @Test
    void theReportedCostAndStatusAreSettled() {
        try (Permit permit = limiter.tryAcquire(call("tokens").costing(50))) {
            permit.reportCost(30);
        }
        assertThat(limiter.tryAcquire(call("tokens")).remaining()).hasValue(69);
        for (int status : new int[] {200, 401}) {
            try (Permit permit = limiter.tryAcquire(call("login"))) {
                assertThat(permit.granted()).isTrue();
                permit.reportStatus(status);
            }
        }
        assertThat(limiter.tryAcquire(call("login")).granted()).isFalse();
    }

    @Test
    void aFaultIsNotARefusalAndABadCallThrows() {
        limiter.tryAcquire(call("full"));
        Permit full = limiter.tryAcquire(call("full").with("client", "another"));
        assertThat(List.of(full.granted(), full.decided(), full.refusedBy().isPresent()))
                .containsOnly(false);
        assertThat(full.status()).isEqualTo(503);
        assertThat(full.headers()).containsKey("Retry-After");
        assertThatThrownBy(() -> limiter.tryAcquire(call("plain").with("ip", "here")))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessage("ip is not an IP address");
        assertThatThrownBy(() -> limiter.acquireAsync(Call.by("x".repeat(300)), PATIENTLY)
                        .join())
                .hasCauseInstanceOf(IllegalArgumentException.class);
    }

    @Test
    void closingEndsTheWaitsAndLeavesNoThread() {
        limiter.close();
        Set<Thread> before = Thread.getAllStackTraces().keySet();
        limiter = newLimiter();
        limiter.tryAcquire(call("slots"));
        CompletableFuture<Permit> waiting = limiter.acquireAsync(call("slots"), Duration.ofHours(1));
        limiter.close();
        assertThat(waiting.join().granted()).isFalse();
        assertThat(Thread.getAllStackTraces().keySet())
                .filteredOn(thread -> !before.contains(thread))
                .extracting(Thread::getName)
                .noneMatch(name -> name.startsWith("sluice") || name.startsWith("HttpClient"));
        assertThatThrownBy(() -> limiter.tryAcquire(client)).isInstanceOf(IllegalStateException.class);
    }

    @Test
    void aPermitHasTheStatusMessageAndHeadersOfTheServer() {
        Permit granted = limiter.tryAcquire(call("paid"));
        assertThat(granted.status() + granted.message()).isEqualTo("200");
        assertThat(granted.headers())
                .containsOnly(
                        Map.entry("RateLimit", "\"paid\";a=0;w=3600"),
                        Map.entry("RateLimit-Policy", "\"paid\";q=1;w=3600"));
        Permit refused = limiter.tryAcquire(call("paid"));
        assertThat(refused.status() + " " + refused.message()).isEqualTo("402 Pay first");
        assertThat(refused.headers()).containsOnlyKeys("Cache-Control", "Retry-After", "RateLimit", "RateLimit-Policy");
    }

    @Test
    void aReportedCostCorrectsAnEstimateUnderAPlainRule() {
        try (Permit permit = limiter.tryAcquire(call("plain").estimating(3))) {
            permit.reportCost(1);
        }
        assertThat(limiter.tryAcquire(call("plain")).remaining()).hasValue(1);
    }
}
