package dev.sluice.store.lease;

import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** What one lease has admitted ahead of its tokens. Use it only while holding that lease's lock. */
final class Overdraft {
    private final AtomicLong ofCounter;
    private long promised;
    private long owed;

    /** A counter's leases, one for each list of limits, draw on one allowance. */
    Overdraft(@Nullable Overdraft sibling) {
        ofCounter = sibling == null ? new AtomicLong() : sibling.ofCounter;
    }

    boolean promise(long cost, long allowance) {
        if (ofCounter.addAndGet(cost) > allowance) {
            ofCounter.addAndGet(-cost);
            return false;
        }
        promised += cost;
        return true;
    }

    /** A promise becomes a debt if its request was admitted, else nothing. */
    void settle(long cost, boolean admitted) {
        promised -= cost;
        if (admitted) {
            owed += cost;
        } else {
            ofCounter.addAndGet(-cost);
        }
    }

    /** Returns how many of the tokens the debt takes. */
    long repay(long tokens) {
        long repaid = Math.min(owed, tokens);
        owed -= repaid;
        ofCounter.addAndGet(-repaid);
        return repaid;
    }

    long total() {
        return promised + owed;
    }
}
