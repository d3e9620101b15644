package dev.sluice.api;

import static java.util.Objects.requireNonNullElseGet;

import dev.sluice.support.tasks.Threads;
import dev.sluice.support.tasks.Worker;
import dev.sluice.support.time.SystemClock;
import org.jspecify.annotations.Nullable;

/** The threads that embedded limiters share. They start when they are first needed, and end with the last limiter. */
final class LimiterThreads {
    private static @Nullable LimiterThreads shared;

    final SystemClock clock = new SystemClock();
    final Worker sweeper = new Worker("sluice-sweeper");
    final Threads callbacks = new Threads();
    private int users;

    private LimiterThreads() {}

    /** Each call must be followed by one {@link #release}. */
    static synchronized LimiterThreads acquire() {
        LimiterThreads threads = requireNonNullElseGet(shared, LimiterThreads::new);
        threads.users++;
        shared = threads;
        return threads;
    }

    void release() {
        synchronized (LimiterThreads.class) {
            if (--users > 0) {
                return;
            }
            shared = null;
        }
        sweeper.close();
        clock.close();
        callbacks.close();
    }
}
