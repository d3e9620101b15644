package dev.sluice.support.time;

import dev.sluice.support.tasks.Worker;
import java.time.Instant;
import java.util.concurrent.Future;

/**
 * The real clock. Elapsed time comes from the monotonic clock, so that setting the wall clock neither frees clients nor
 * locks them out.
 */
public final class SystemClock implements Clock, AutoCloseable {
    /** A smaller difference between the two clocks is not taken for a correction. */
    private static final long STEP_MICROS = 200 * Micros.MILLI;

    private final long startMicros = Micros.of(Instant.now());
    private final long startNanos = System.nanoTime();
    private final Worker timers = new Worker("sluice-timers");
    private volatile long correctionMicros;

    @Override
    public long nowMicros() {
        return startMicros + (System.nanoTime() - startNanos) / 1_000;
    }

    @Override
    public long correctionMicros() {
        long before = nowMicros();
        long seen = System.currentTimeMillis() * Micros.MILLI - before;
        // A pause between the two readings would look like a correction.
        if (Math.abs(seen - correctionMicros) > STEP_MICROS && nowMicros() - before < STEP_MICROS / 10) {
            correctionMicros = seen;
        }
        return correctionMicros;
    }

    @Override
    public Timer schedule(long delayMicros, Runnable task) {
        Future<?> scheduled = timers.after(delayMicros, task);
        return () -> scheduled.cancel(false);
    }

    @Override
    public boolean handOver(Runnable task) {
        return timers.offer(task);
    }

    @Override
    public void close() {
        timers.close();
    }
}
