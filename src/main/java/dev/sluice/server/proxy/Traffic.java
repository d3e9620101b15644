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

    /** Starts counting a request, or returns false if the proxy has closed. After true, call {@link #end} later. */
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

    /** Stops counting a request once its slots are released, so that a shutdown does not leave them to time out. */
    void end(@Nullable CompletableFuture<?> settled) {
        if (settled == null) {
            end();
        } else {
            var unused = settled.whenComplete((released, failure) -> end());
        }
    }

    /** Starts asking clients to close their connections, so that their next requests go to another node. */
    public void drain() {
        draining = true;
    }

    boolean isDraining() {
        return draining;
    }

    boolean isClosed() {
        return closed;
    }

    /** Stops accepting traffic, and blocks until everything in flight has ended or {@code patience} has elapsed. */
    public void close(Duration patience) throws InterruptedException {
        closed = true;
        long began = System.nanoTime();
        while (open.get() > 0 && System.nanoTime() - began < patience.toNanos()) {
            Thread.sleep(POLL_MILLIS);
        }
    }
}
