package dev.sluice.util;

import dev.sluice.app.BackgroundTasks;
import dev.sluice.core.Clock;
import dev.sluice.core.Micros;
import io.quarkus.arc.DefaultBean;
import jakarta.annotation.PreDestroy;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** The wall clock at start-up plus monotonic time since, so that setting the wall clock frees or locks out nobody. */
@Singleton
@DefaultBean
public class SystemClock implements Clock {

    private final long startMicros = Micros.of(Instant.now());
    private final long startNanos = System.nanoTime();
    private final ScheduledThreadPoolExecutor timers = BackgroundTasks.thread("sluice-timers");

    @Override
    public long nowMicros() {
        return startMicros + (System.nanoTime() - startNanos) / 1_000;
    }

    @Override
    public Timer schedule(long delayMicros, Runnable task) {
        var scheduled = timers.schedule(() -> BackgroundTasks.logFailure(task), delayMicros, TimeUnit.MICROSECONDS);
        return () -> scheduled.cancel(false);
    }

    @PreDestroy
    void stop() {
        timers.shutdownNow();
    }
}
