package dev.sluice.api;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Holds an everyday decision to the bytes that it allocates. Unlike times, those are the same on every machine. */
class AllocationTest {
    private static final int CLIENTS = 1_000;
    private static final int CALLS = 200_000;

    /** The bounds are half again what the optimizing compiler achieves, and also hold without it. */
    @ParameterizedTest
    @CsvSource({"ONE_RULE, 375", "A_RULE_AND_A_BAN, 675", "THREE_RULES, 900"})
    void anAdmissionAllocatesLittle(EverydayRules rules, long mostBytes) {
        List<String> names =
                IntStream.range(0, CLIENTS).mapToObj(i -> "client-" + i).toList();
        List<String> addresses =
                IntStream.range(0, CLIENTS).mapToObj(rules::addressOf).toList();
        TestClock clock = new TestClock(Instant.parse("2027-01-01T00:00:00Z"));
        com.sun.management.ThreadMXBean threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        long bytes = 0;
        try (RateLimiter limiter =
                RateLimiter.embedded().rules(rules.text).clock(clock).build()) {
            // The first round lets the counters grow to their size.
            for (int round = 0; round < 2; round++) {
                long before = threads.getCurrentThreadAllocatedBytes();
                for (int i = 0; i < CALLS; i++) {
                    Call call = Call.by(names.get(i % CLIENTS));
                    String ip = addresses.get(i % CLIENTS);
                    if (!limiter.tryAcquire(ip == null ? call : call.with("ip", ip))
                            .granted()) {
                        throw new AssertionError("Call " + i + " was refused");
                    } else if (i % CLIENTS == 0) {
                        clock.advance(Duration.ofMillis(50));
                    }
                }
                bytes = (threads.getCurrentThreadAllocatedBytes() - before) / CALLS;
            }
        }

        assertThat(bytes).isBetween(1L, mostBytes);
    }
}
