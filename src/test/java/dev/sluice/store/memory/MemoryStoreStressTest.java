package dev.sluice.store.memory;

import static dev.sluice.engine.decision.Charges.admits;
import static dev.sluice.engine.decision.Charges.limit;
import static dev.sluice.engine.decision.Charges.sliding;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.engine.decision.Charges;
import dev.sluice.rules.limit.Limit;
import dev.sluice.support.time.ManualClock;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class MemoryStoreStressTest {
    private static final int THREADS = 4;

    private final LongAdder clockReads = new LongAdder();

    /** The store reads the clock between a state and its CAS, so yielding here makes threads collide on any machine. */
    private final ManualClock clock = new ManualClock(Charges.START) {
        @Override
        @SuppressWarnings("ThreadPriorityCheck")
        public long nowMicros() {
            clockReads.increment();
            if (ThreadLocalRandom.current().nextInt(64) == 0) {
                Thread.yield();
            }
            return super.nowMicros();
        }
    };

    private final MemoryStore store = new MemoryStore(clock, Long.MAX_VALUE);
    private final ExecutorService threads = Executors.newFixedThreadPool(THREADS);

    @AfterEach
    void stop() {
        threads.shutdownNow();
    }

    private long race(IntFunction<Long> work) {
        return IntStream.range(0, THREADS)
                .mapToObj(thread -> CompletableFuture.supplyAsync(() -> work.apply(thread), threads))
                .toList()
                .stream()
                .mapToLong(CompletableFuture::join)
                .sum();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void collidingThreadsAdmitExactlyTheLimit(boolean twoCounters) {
        int tries = 50_000;
        Limit shared = limit(100_000, 10);
        Limit own = limit(tries, 10);
        long admitted = race(thread -> IntStream.range(0, tries)
                .filter(i -> twoCounters
                        ? admits(store, sliding("own", "pair" + thread / 2, own), sliding("all", "", shared))
                        : admits(store, sliding("all", "", shared)))
                .count());

        assertThat(admitted).isEqualTo(shared.count());
        // Every read beyond one a decision is a retry, and creating the counters accounts for only a few.
        assertThat(clockReads.sum() - (long) THREADS * tries).as("retries").isGreaterThan(100);
    }

    @Test
    void aSweepThatRacesWithRequestsLosesNoCharge() {
        int clients = 200;
        Limit one = limit(1, 10);
        for (int round = 0; round < 1_000; round++) {
            clock.advance(one.windowMicros());
            CyclicBarrier start = new CyclicBarrier(THREADS);
            long admitted = race(thread -> {
                meet(start);
                if (thread == 0) {
                    store.sweep();
                    return 0L;
                }
                return IntStream.range(0, clients)
                        .filter(i -> admits(store, sliding("r", "c" + i, one)))
                        .count();
            });
            assertThat(admitted).isEqualTo(clients);
            assertThat(IntStream.range(0, clients)).noneMatch(i -> admits(store, sliding("r", "c" + i, one)));
        }
        clock.advance(one.windowMicros());
        store.sweep();
        assertThat(store.usedBytes()).isZero();
    }

    private static void meet(CyclicBarrier barrier) {
        try {
            barrier.await();
        } catch (Exception e) {
            throw new AssertionError(e);
        }
    }
}
