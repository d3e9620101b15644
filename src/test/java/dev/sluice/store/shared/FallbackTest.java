package dev.sluice.store.shared;

import static dev.sluice.core.Charges.limit;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.core.Algorithm;
import dev.sluice.core.Charge;
import dev.sluice.core.Charges;
import dev.sluice.core.Limit;
import dev.sluice.core.ManualClock;
import dev.sluice.core.Mode;
import dev.sluice.core.Sharing;
import dev.sluice.core.Verdict;
import dev.sluice.store.memory.MemoryStore;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FallbackTest {
    private static Fallback withShare(double share) {
        return new Fallback(new ScaledStore(new MemoryStore(new ManualClock(0), 1 << 20), spec -> share));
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
}
