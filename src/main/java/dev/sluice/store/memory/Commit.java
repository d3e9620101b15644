package dev.sluice.store.memory;

import dev.sluice.store.algorithm.CounterState;
import java.util.concurrent.atomic.AtomicReference;

/**
 * Changes several counters at once, without a lock.
 *
 * <p>The commit puts itself in each counter, settles its outcome with one CAS, then gives way to the new states or the
 * old. Any thread that meets it does the same work, so a stalled owner holds up nobody. All commits take counters in
 * the same order, so helping never goes in a circle. A late helper can put a settled commit back only where the old
 * state still stands, which means that it failed, and it is then simply undone again.
 */
final class Commit {
    private enum Outcome {
        OPEN,
        DONE,
        FAILED
    }

    private final AtomicReference<Outcome> outcome = new AtomicReference<>(Outcome.OPEN);
    private final Cell[] cells;
    private final CounterState[] before;
    private final CounterState[] after;

    private final int[] order;

    Commit(Cell[] cells, CounterState[] before, CounterState[] after, int[] order) {
        this.order = order;
        this.cells = cells;
        this.before = before;
        this.after = after;
    }

    /** Drives the commit to its end, and says whether it took effect. */
    boolean finish() {
        boolean held = true;
        for (int i = 0; held && i < cells.length; i++) {
            held = hold(cells[order[i]], before[order[i]]);
        }
        outcome.compareAndSet(Outcome.OPEN, held ? Outcome.DONE : Outcome.FAILED);
        boolean done = outcome.get() == Outcome.DONE;
        for (int i = 0; i < cells.length; i++) {
            cells[i].replace(this, done ? after[i] : before[i]);
        }
        return done;
    }

    private boolean hold(Cell cell, CounterState expected) {
        while (outcome.get() == Outcome.OPEN) {
            Object seen = cell.content();
            if (seen == this || (seen == expected && cell.replace(expected, this))) {
                return true;
            } else if (seen instanceof Commit other) {
                other.finish();
            } else if (seen != expected) {
                return false;
            }
        }
        return false;
    }
}
