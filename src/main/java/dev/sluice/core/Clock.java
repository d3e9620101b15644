package dev.sluice.core;

/** The source of time and timers. Tests replace it; nothing else can move it. */
public interface Clock {
    /** Microseconds since the Unix epoch. Never goes back. */
    long nowMicros();

    /** Runs a short, non-blocking task once, after the delay. */
    Timer schedule(long delayMicros, Runnable task);

    /** A task that has yet to run. */
    interface Timer {
        void cancel();
    }
}
