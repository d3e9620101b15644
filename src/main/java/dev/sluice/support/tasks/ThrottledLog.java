package dev.sluice.support.tasks;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * A log for events that a peer can cause at will. It writes at most one line every ten seconds, and the next line says
 * how many it left out. Give each kind of event its own instance.
 */
public final class ThrottledLog {
    private static final long INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(10);

    private final Logger logger;
    private final AtomicLong leftOut = new AtomicLong();

    /** Is 0 until the first line. A native image may be built long before it runs, so the time is not read here. */
    private final AtomicLong lastNanos = new AtomicLong();

    public ThrottledLog(Class<?> source) {
        logger = Logger.getLogger(source.getName());
    }

    public void warn(Supplier<String> message) {
        log(Level.WARNING, message, null);
    }

    public void error(String message, Throwable failure) {
        log(Level.SEVERE, () -> message, failure);
    }

    /** Logs the failure, if there is one, of work that nobody waits for. */
    public void watch(CompletableFuture<?> work, String message) {
        var unused = work.exceptionally(failure -> {
            error(message, Futures.cause(failure));
            return null;
        });
    }

    private void log(Level level, Supplier<String> message, @Nullable Throwable failure) {
        long last = lastNanos.get();
        long now = System.nanoTime();
        if ((last != 0 && now - last < INTERVAL_NANOS) || !lastNanos.compareAndSet(last, now)) {
            leftOut.incrementAndGet();
            return;
        }
        long others = leftOut.getAndSet(0);
        logger.log(
                level, message.get() + (others == 0 ? "" : " (" + others + " similar lines were left out)"), failure);
    }
}
