package dev.sluice.store.memory;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Charges;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.NaiveStore;
import dev.sluice.engine.decision.Store;
import dev.sluice.engine.decision.Timeline;
import dev.sluice.rules.limit.Algorithm;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.Mode;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.ManualClock;
import dev.sluice.support.time.Micros;
import io.github.bucket4j.Bucket;
import io.github.bucket4j.ConsumptionProbe;
import io.github.bucket4j.TimeMeter;
import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Tag;
import net.jqwik.api.constraints.LongRange;

@Tag("long")
class MemoryStorePropertiesTest {
    @Property(tries = 1_000, seed = "20260101")
    void agreesWithTheNaiveModelHoweverOftenItIsSwept(@ForAll long seed, @ForAll boolean sweeps) {
        ManualClock clock = new ManualClock(Charges.START);
        MemoryStore store = new MemoryStore(clock, Long.MAX_VALUE);
        new Timeline(seed, false).play(clock, store, new NaiveStore(clock), sweeps ? store::sweep : () -> {});

        clock.advance(Micros.CENTURY);
        store.sweep();
        assertThat(store.usedBytes()).isZero();
    }

    @Property(tries = 500, seed = "20260102")
    void sweepingNeverChangesAnAnswer(@ForAll long seed) {
        ManualClock clock = new ManualClock(Charges.START);
        MemoryStore swept = new MemoryStore(clock, Long.MAX_VALUE);
        new Timeline(seed, true).play(clock, swept, new MemoryStore(clock, Long.MAX_VALUE), swept::sweep);
    }

    @Property(tries = 500, seed = "20260103")
    void theTokenBucketAgreesWithBucket4j(
            @ForAll @LongRange(min = 1, max = 5_000) long count,
            @ForAll @LongRange(min = 1, max = 86_400_000) long windowMillis,
            @ForAll @LongRange(min = 1, max = 10_000) long burst,
            @ForAll long seed) {
        ManualClock clock = new ManualClock(0);
        Limit limit = new Limit(count, windowMillis * Micros.MILLI, burst);
        CounterSpec spec = Charges.spec("r", Algorithm.TOKEN_BUCKET, limit);
        Store store = new MemoryStore(clock, Long.MAX_VALUE);
        Bucket peer = Bucket.builder()
                .addLimit(bandwidth -> bandwidth.capacity(burst).refillGreedy(count, Duration.ofMillis(windowMillis)))
                .withCustomTimePrecision(meter(clock))
                .build();
        SplittableRandom random = new SplittableRandom(seed);
        for (int step = 0; step < 200; step++) {
            clock.advance(random.nextLong(1 + limit.windowMicros() * Math.min(burst, count) / count / 4));
            Charge charge = Charges.charge(spec, "ana", List.of(limit), 1 + random.nextLong(burst));
            ConsumptionProbe probe = peer.tryConsumeAndReturnRemaining(charge.cost());
            Decision result = Charges.decide(store, Mode.CONSUME, charge);
            assertThat(result.allowed()).isEqualTo(probe.isConsumed());
            assertThat(Charges.reading(result).remaining()).isEqualTo(probe.getRemainingTokens());
            // Bucket4j rounds down to a nanosecond, in floating point for long waits; Sluice rounds up to a
            // microsecond.
            assertThat(result.waitMicros() - probe.getNanosToWaitForRefill() / 1_000)
                    .isBetween(-1L, 2L);
        }
    }

    private static TimeMeter meter(Clock clock) {
        return new TimeMeter() {
            @Override
            public long currentTimeNanos() {
                return clock.nowMicros() * 1_000;
            }

            @Override
            public boolean isWallClockBased() {
                return false;
            }
        };
    }
}
