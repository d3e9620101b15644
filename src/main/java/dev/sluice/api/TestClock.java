package dev.sluice.api;

import dev.sluice.support.time.ManualClock;
import dev.sluice.support.time.Micros;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.TimeUnit;

/** A clock for tests. It stands still until you move it, and calls that wait are answered as it moves. */
public final class TestClock {
    final ManualClock clock;

    /** A clock that shows this time. */
    public TestClock(Instant start) {
        clock = new ManualClock(Micros.of(start));
    }

    /** Moves the clock forward. */
    public void advance(Duration duration) {
        clock.advance(TimeUnit.MICROSECONDS.convert(duration));
    }
}
