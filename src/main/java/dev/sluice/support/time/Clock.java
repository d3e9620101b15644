package dev.sluice.support.time;

/** The source of time and timers. Tests replace it; nothing else can move it. */
public interface Clock {
    /** Elapsed time, which never goes back. It starts at the wall clock's microseconds since the Unix epoch. */
    long nowMicros();

    /** How far the wall clock is ahead of {@link #nowMicros}, because it has been corrected since. */
    default long correctionMicros() {
        return 0;
    }

    /** The wall clock as it is now, in microseconds since the Unix epoch. */
    default long wallMicros() {
        return nowMicros() + correctionMicros();
    }

    /** Runs a short, non-blocking task once, after the delay. */
    Timer schedule(long delayMicros, Runnable task);

    /** Runs a task on the thread of the timers as soon as it is free. Returns false, and runs nothing, if there is no such thread. */
    default boolean handOver(Runnable task) {
        return false;
    }

    /** A task that has yet to run. */
    interface Timer {
        void cancel();
    }
}
