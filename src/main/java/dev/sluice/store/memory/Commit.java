package dev.sluice.store.memory;

import dev.sluice.store.algorithm.Ring;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicReferenceFieldUpdater;
import org.jspecify.annotations.Nullable;

/**
 * Changes several counters atomically, using a lock-free multi-word CAS.
 *
 * <p>The commit installs itself as a descriptor in each cell, decides its outcome with one CAS, and then replaces
 * itself with the new states or the old ones. Any thread that finds it helps to finish it, so a stalled owner blocks
 * nobody. All commits acquire cells in the same order, so helping cannot form a cycle. A late helper can reinstall a
 * decided commit only in a cell that still has the old state. That means that the commit failed, so it is simply rolled
 * back again.
 *
 * <p>A {@link Ring} that is updated in place is both the old content and the new. A thread that read it before the
 * commit began could still write to it, so the commit also reserves the ring's next place, and writes the time there
 * once it has succeeded. Each of those steps can take effect only once, so a late helper does no harm there either.
 */
final class Commit {
    private enum Outcome {
        OPEN,
        DONE,
        FAILED
    }

    /**
     * One counter's change. For a ring that is updated in place, {@code place} is the index to write and {@code found}
     * is the value expected there.
     */
    record Part(
            Cell cell,
            Object before,
            Object after,
            int place,
            long found,
            @Nullable Part next) {
        long @Nullable [] ringInPlace() {
            return before == after ? (long[]) before : null;
        }
    }

    private static final AtomicReferenceFieldUpdater<Commit, Outcome> OUTCOME =
            AtomicReferenceFieldUpdater.newUpdater(Commit.class, Outcome.class, "outcome");

    private final long token = ThreadLocalRandom.current().nextLong();
    private final Part parts;
    private final long nowMicros;
    private volatile Outcome outcome = Outcome.OPEN;

    Commit(Part parts, long nowMicros) {
        this.parts = parts;
        this.nowMicros = nowMicros;
    }

    /** Drives the commit to its end, and says whether it took effect. */
    boolean finish() {
        boolean occupied = true;
        for (Part part = parts; occupied && part != null; part = part.next) {
            long[] ring = part.ringInPlace();
            occupied = occupy(part.cell, part.before)
                    && (ring == null || Ring.reserve(ring, part.place, part.found, token));
        }
        OUTCOME.compareAndSet(this, Outcome.OPEN, occupied ? Outcome.DONE : Outcome.FAILED);
        boolean done = outcome == Outcome.DONE;
        for (Part part = parts; part != null; part = part.next) {
            long[] ring = part.ringInPlace();
            if (done && ring != null) {
                Ring.write(ring, part.place, Ring.reserved(part.found, token), nowMicros);
            }
            part.cell.replace(this, done ? part.after : part.before);
        }
        return done;
    }

    private boolean occupy(Cell cell, Object expected) {
        while (outcome == Outcome.OPEN) {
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
