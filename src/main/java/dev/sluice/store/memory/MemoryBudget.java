package dev.sluice.store.memory;

import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;

/**
 * The bytes that counters may hold.
 *
 * <p>Shadow counters may use only what is free. Enforced ones may also claim what shadow counters hold; the total is
 * then over the budget until the sweeper has dropped enough of those.
 */
final class MemoryBudget {
    private final long maxBytes;
    private final LongSupplier shadowBytes;
    private final AtomicLong usedBytes = new AtomicLong();

    MemoryBudget(long maxBytes, LongSupplier shadowBytes) {
        this.maxBytes = maxBytes;
        this.shadowBytes = shadowBytes;
    }

    boolean reserve(long bytes, boolean shadow) {
        while (true) {
            long used = usedBytes.get();
            long over = used + bytes - maxBytes;
            if (over > 0 && (shadow || over > shadowBytes.getAsLong())) {
                return false;
            }
            if (usedBytes.compareAndSet(used, used + bytes)) {
                return true;
            }
        }
    }

    /** Counts bytes that were freed, or that cannot be refused. */
    void add(long bytes) {
        usedBytes.addAndGet(bytes);
    }

    boolean exceeded() {
        return usedBytes.get() > maxBytes;
    }

    long usedBytes() {
        return usedBytes.get();
    }

    long maxBytes() {
        return maxBytes;
    }
}
