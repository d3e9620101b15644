package dev.sluice.core;

import dev.sluice.util.Worker;
import java.time.Instant;
import java.util.concurrent.Future;

/**
 * The real clock. It reads the wall clock once and adds monotonic time, so that setting the wall clock neither frees
 * clients nor locks them out.
 */
public final class SystemClock implements Clock, AutoCloseable {
    private final long startMicros = Micros.of(Instant.now());
    private final long startNanos = System.nanoTime();
    private final Worker timers = new Worker("sluice-timers");

    @Override
    public long nowMicros() {
        return startMicros + (System.nanoTime() - startNanos) / 1_000;
    }

    @Override
    public Timer schedule(long delayMicros, Runnable task) {
        Future<?> scheduled = timers.after(delayMicros, task);
        return () -> scheduled.cancel(false);
    }

    @Override
    public void close() {
        timers.close();
    }
}
