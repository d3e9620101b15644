package dev.sluice.store.shared;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.support.time.ManualClock;
import dev.sluice.support.time.Micros;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class DeadlineTest {
    private final ManualClock clock = new ManualClock(0);
    private final AtomicInteger passed = new AtomicInteger();
    private long pauseMillis;

    /** The next timer fires late by the length of the pause. */
    private Deadline deadlineOf100Millis() {
        return new Deadline(
                (millis, task) -> {
                    long delay = millis + pauseMillis;
                    pauseMillis = 0;
                    return clock.schedule(delay * Micros.MILLI, task);
                },
                100,
                passed::incrementAndGet);
    }

    private int passedAt(long millis) {
        clock.advanceTo(millis * Micros.MILLI);
        return passed.get();
    }

    @Test
    void itPassesOnceAfterTheTimeout() {
        deadlineOf100Millis();
        assertThat(passedAt(99)).isZero();
        assertThat(passedAt(100)).isOne();
        assertThat(passedAt(1_000)).isOne();
    }

    @Test
    void aLongPauseLeavesMostOfTheTimeout() {
        pauseMillis = 5_000;
        deadlineOf100Millis();
        assertThat(passedAt(5_099)).isZero();
        assertThat(passedAt(5_100)).isOne();
    }

    @Test
    void itCanBeCancelledAtALaterStep() {
        Deadline deadline = deadlineOf100Millis();
        assertThat(passedAt(60)).isZero();
        deadline.cancel();
        assertThat(passedAt(1_000)).isZero();
    }
}
