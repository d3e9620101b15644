package dev.sluice.server.proxy;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** Counts the requests and connections that are being forwarded, so that a shutdown can wait for them. */
public final class Traffic {
    private static final long POLL_MILLIS = 10;

    private final AtomicLong open = new AtomicLong();
    private volatile boolean draining;
    private volatile boolean closed;

    /** Returns false once nothing new is accepted. Otherwise, call {@link #end} later. */
    boolean begin() {
        open.incrementAndGet();
        if (closed) {
            end();
            return false;
        }
        return true;
    }

    void end() {
        open.decrementAndGet();
    }

    /** Ends once the slots have been given back, so that a shutdown does not leave them to time out. */
    void end(@Nullable CompletableFuture<?> settled) {
        if (settled == null) {
            end();
        } else {
            var unused = settled.whenComplete((released, failure) -> end());
        }
    }

    /** From now on, clients are asked to take their next request elsewhere. */
    public void drain() {
        draining = true;
    }

    boolean isDraining() {
        return draining;
    }

    boolean isClosed() {
        return closed;
    }

    /** Accepts nothing new, and blocks until all that is under way has ended, or for this long. */
    public void close(Duration patience) throws InterruptedException {
        closed = true;
        long began = System.nanoTime();
        while (open.get() > 0 && System.nanoTime() - began < patience.toNanos()) {
            Thread.sleep(POLL_MILLIS);
        }
    }
}
