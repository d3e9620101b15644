package dev.sluice.store.memory;

import dev.sluice.engine.decision.Charge;
import dev.sluice.store.flood.FloodControl;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;

/**
 * The bytes that counters may hold.
 *
 * <p>The counters of shadow rules and of removed rules can be evicted, so other counters may claim their bytes. The
 * total is then over the budget until the sweeper has dropped enough of them.
 */
final class MemoryBudget {
    private volatile long maxBytes;
    private final LongSupplier yieldingBytes;
    private final FloodControl floods;
    private final AtomicLong usedBytes = new AtomicLong();

    /** The part of {@link #usedBytes} that open holds take. */
    final AtomicLong holdBytes = new AtomicLong();

    MemoryBudget(long maxBytes, LongSupplier yieldingBytes, FloodControl floods) {
        this.maxBytes = maxBytes;
        this.yieldingBytes = yieldingBytes;
        this.floods = floods;
    }

    boolean mayCreate(Charge charge) {
        return !isShort()
                || (!charge.spec().shadow()
                        && floods.mayCreate(charge, usedBytes.get() - yieldingBytes.getAsLong(), maxBytes));
    }

    boolean reserve(long bytes, Charge charge) {
        while (true) {
            long used = usedBytes.get();
            if (FloodControl.isShort(used + bytes, maxBytes)) {
                long firm = used - (charge.spec().shadow() ? 0 : yieldingBytes.getAsLong());
                if (firm + bytes > maxBytes || !floods.mayGrow(charge, firm, maxBytes)) {
                    return false;
                }
            }
            if (usedBytes.compareAndSet(used, used + bytes)) {
                return true;
            }
        }
    }

    /** Adjusts the usage without checking the budget, for bytes that were freed or cannot be refused. */
    void add(long bytes) {
        usedBytes.addAndGet(bytes);
    }

    boolean isShort() {
        return FloodControl.isShort(usedBytes.get(), maxBytes);
    }

    FloodControl floods() {
        return floods;
    }

    long usedBytes() {
        return usedBytes.get();
    }

    void setMaxBytes(long bytes) {
        maxBytes = bytes;
    }

    long maxBytes() {
        return maxBytes;
    }
}
