package dev.sluice.store.lease;

import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** The cost that one lease has admitted before getting the tokens for it. Use it only under that lease's lock. */
final class Overdraft {
    private final AtomicLong ofCounter;
    private long promised;
    private long owed;

    /** A counter has one lease for each list of limits, and they all share one overdraft allowance. */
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

    /** Turns a promised cost into a debt if its request was admitted, and otherwise releases it. */
    void settle(long cost, boolean admitted) {
        promised -= cost;
        if (admitted) {
            owed += cost;
        } else {
            ofCounter.addAndGet(-cost);
        }
    }

    /** Repays the debt from these tokens, and returns how many that used. */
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
