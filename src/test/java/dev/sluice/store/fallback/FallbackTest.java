package dev.sluice.store.fallback;

import static dev.sluice.engine.decision.Charges.limit;
import static dev.sluice.support.time.Micros.DAY;
import static dev.sluice.support.time.Micros.MINUTE;
import static dev.sluice.support.time.Micros.SECOND;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Charges;
import dev.sluice.engine.decision.Reading;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.rules.limit.Algorithm;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.Mode;
import dev.sluice.rules.limit.Sharing;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.support.time.ManualClock;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class FallbackTest {
    private final ManualClock clock = new ManualClock(Charges.START);

    private Fallback withShare(double share) {
        return new Fallback(new MemoryStore(clock, 1 << 20), spec -> share, clock);
    }

    private static Charge charge(Sharing.OnFailure policy, long count, long cost) {
        Limit limit = limit(count, 10);
        Sharing sharing = new Sharing(Sharing.Sync.EXACT, 0, policy, false);
        return Charges.charge(
                Charges.spec(policy.name(), Algorithm.SLIDING_WINDOW, sharing, limit), "", List.of(limit), cost);
    }

    @ParameterizedTest
    @CsvSource({"100, 0.29, 29", "10, 0.25, 2", "3, 0.1, 1", "0, 0.5, 0", "7, 1, 7"})
    void aNodeAdmitsItsShare(long count, double share, long expected) {
        Fallback fallback = withShare(share);
        assertThat(Stream.generate(() -> fallback.decide(
                                        List.of(charge(Sharing.OnFailure.LOCAL, count, 1)), Mode.CONSUME)
                                .verdict())
                        .limit(200))
                .filteredOn(Verdict.ADMITTED::equals)
                .hasSize((int) expected);
    }

    @Test
    void denyFailsTheRequestAndChargesNothingWhileAllowIsNotCounted() {
        Fallback fallback = withShare(1);
        assertThat(fallback.decide(
                                List.of(charge(Sharing.OnFailure.LOCAL, 1, 1), charge(Sharing.OnFailure.DENY, 1, 1)),
                                Mode.CONSUME)
                        .verdict())
                .isEqualTo(Verdict.UNAVAILABLE);
        assertThat(fallback.decide(
                                List.of(charge(Sharing.OnFailure.LOCAL, 1, 1), charge(Sharing.OnFailure.ALLOW, 1, 5)),
                                Mode.CONSUME)
                        .verdict())
                .isEqualTo(Verdict.ADMITTED);
    }

    @Test
    void aCostTooLargeOnlyForTheShareIsAFaultNotAQuota() {
        assertThat(withShare(0.1)
                        .decide(List.of(charge(Sharing.OnFailure.LOCAL, 100, 50)), Mode.CONSUME)
                        .verdict())
                .isEqualTo(Verdict.UNAVAILABLE);
        assertThat(withShare(0.1)
                        .decide(List.of(charge(Sharing.OnFailure.LOCAL, 100, 101)), Mode.CONSUME)
                        .verdict())
                .isEqualTo(Verdict.REFUSED);
    }

    private static long admitted(Fallback fallback, Charge charge) {
        return IntStream.range(0, 1_000)
                .filter(i -> fallback.decide(List.of(charge), Mode.CONSUME).allowed())
                .count();
    }

    private static Charge daily(Algorithm algorithm) {
        Limit limit = limit(300, 86_400);
        return Charges.charge(Charges.spec("r", algorithm, limit), "ana", List.of(limit), 1);
    }

    private static void hear(Fallback fallback, Charge charge, long left) {
        fallback.observe(charge.answered(List.of(new Reading(charge.limits().get(0), left, 0, 0)), null));
    }

    @ParameterizedTest
    @EnumSource
    void aNodeAdmitsItsShareOfWhatWasLeftAndOfWhatFreesUp(Algorithm algorithm) {
        Fallback fallback = withShare(1.0 / 3);
        Charge charge = daily(algorithm);
        hear(fallback, charge, 90);
        assertThat(admitted(fallback, charge)).isEqualTo(30);
        assertThat(fallback.decide(List.of(charge), Mode.CONSUME).waitMicros())
                .as("only the share refuses")
                .isEqualTo(10 * SECOND);
        clock.advance(DAY);
        assertThat(admitted(fallback, charge)).isEqualTo(100);
    }

    @ParameterizedTest
    @EnumSource
    void aClientKnownToBeSpentStaysRefusedWithItsRealWait(Algorithm algorithm) {
        Fallback fallback = withShare(1.0 / 3);
        hear(fallback, daily(algorithm), 0);
        assertThat(fallback.decide(List.of(daily(algorithm)), Mode.CONSUME).waitMicros())
                .isGreaterThan(MINUTE);
    }
}
