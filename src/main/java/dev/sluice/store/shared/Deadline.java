package dev.sluice.store.shared;

import dev.sluice.support.time.Clock;

/**
 * The timeout of a call to the store. It runs as a chain of short timers, so that a pause of this node uses up only one
 * of them and is not mistaken for an outage. Use it on one event loop.
 */
public final class Deadline {
    private static final int STEPS = 4;

    /** Sets timers on the event loop of the call. */
    public interface Timers {
        Clock.Timer after(long millis, Runnable task);
    }

    private final Timers timers;
    private final long stepMillis;
    private final Runnable onPassed;
    private int stepsLeft = STEPS;
    private Clock.Timer timer;

    /** Starts the timeout at once. */
    public Deadline(Timers timers, long timeoutMillis, Runnable onPassed) {
        this.timers = timers;
        this.stepMillis = Math.max(1, timeoutMillis / STEPS);
        this.onPassed = onPassed;
        this.timer = timers.after(stepMillis, this::step);
    }

    private void step() {
        if (--stepsLeft == 0) {
            onPassed.run();
        } else {
            timer = timers.after(stepMillis, this::step);
        }
    }

    public void cancel() {
        timer.cancel();
    }
}
