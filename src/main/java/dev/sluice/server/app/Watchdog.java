package dev.sluice.server.app;

import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;

/** Notices an event loop that has died or has been stuck for half a minute, so that the process can exit. */
final class Watchdog {
    /**
     * The timeout is counted in checks instead of seconds, so that a pause of the whole process does not trigger it.
     */
    static final int PATIENCE_CHECKS = 30;

    private final Map<Executor, AtomicInteger> missedChecks = new HashMap<>();
    private final Consumer<String> giveUp;

    Watchdog(Collection<? extends Executor> loops, Consumer<String> giveUp) {
        loops.forEach(loop -> missedChecks.put(loop, new AtomicInteger()));
        this.giveUp = giveUp;
    }

    /** Call this once a second. */
    void check() {
        missedChecks.forEach((loop, missed) -> {
            try {
                if (missed.incrementAndGet() > PATIENCE_CHECKS) {
                    giveUp.accept("an event loop has not run for " + PATIENCE_CHECKS + " seconds");
                } else {
                    loop.execute(() -> missed.set(0));
                }
            } catch (RejectedExecutionException e) {
                giveUp.accept("an event loop has ended");
            }
        });
    }
}
