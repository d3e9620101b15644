package dev.sluice.store.memory;

import dev.sluice.store.algorithm.Ring;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.concurrent.atomic.AtomicReferenceFieldUpdater;
import org.jspecify.annotations.Nullable;

/**
 * Changes several counters atomically, using a lock-free multi-word CAS.
 *
 * <p>The commit marks each counter, decides its outcome with one CAS, and then writes the changes or leaves the old
 * states. Any thread that finds a mark helps to finish the commit, so a stalled owner blocks nobody. All commits mark
 * counters in the same order, so helping cannot form a cycle. A late helper can mark a counter again only if that still
 * has its old state. That means that the commit failed, so the mark is simply ignored or removed.
 *
 * <p>To replace a cell's content, the commit marks the cell with itself. To add a time to a {@link Ring}, it marks the
 * ring's next place with its token, by which a helper finds it in {@link #UNDER_WAY}. Marking that cell too would store
 * a young object in an old one, and the garbage collector's work for that costs more than the rest of the commit.
 */
final class Commit {
    private enum Outcome {
        OPEN,
        DONE,
        FAILED
    }

    /** One counter's change. */
    sealed interface Part {
        @Nullable
        Part next();
    }

    record Replacement(
            Cell cell,
            Object before,
            Object after,
            @Nullable Part next) implements Part {}

    /** The commit's time is written at this place of a ring, if the place still has the value that was found there. */
    @SuppressWarnings("ArrayRecordComponent") // Parts are never compared.
    record Addition(
            long[] ring, int place, long found, @Nullable Part next) implements Part {}

    private static final AtomicReferenceFieldUpdater<Commit, Outcome> OUTCOME =
            AtomicReferenceFieldUpdater.newUpdater(Commit.class, Outcome.class, "outcome");

    private static final int INDEX_BITS = 10;

    /** This many references fill a cache line. */
    private static final int SPACING = 16;

    /**
     * Each commit is here, at the index in its token's low bits, from before its first mark until it has finished. If its
     * owner dies, it stays until another thread meets a mark or needs the index, so at most one is left at each index.
     */
    private static final AtomicReferenceArray<@Nullable Commit> UNDER_WAY = new AtomicReferenceArray<>(1 << INDEX_BITS);

    // The index follows from the thread's id, so that threads rarely share a cache line of the table.
    private final long token = ThreadLocalRandom.current().nextLong() << INDEX_BITS
            | indexOf(SPACING * Thread.currentThread().getId());
    private final Part parts;
    private final long nowMicros;
    private volatile Outcome outcome = Outcome.OPEN;

    Commit(Part parts, long nowMicros) {
        this.parts = parts;
        this.nowMicros = nowMicros;
    }

    private static int indexOf(long token) {
        return (int) token & ((1 << INDEX_BITS) - 1);
    }

    /** Makes all the changes or none, and says which. */
    boolean run() {
        while (!UNDER_WAY.compareAndSet(indexOf(token), null, this)) {
            finishAtIndexOf(token);
        }
        return finish();
    }

    /** Finishes the commit at the token's index. If it is another one, the token's own has finished or not yet begun. */
    static void finishAtIndexOf(long token) {
        Commit commit = UNDER_WAY.get(indexOf(token));
        if (commit != null) {
            commit.finish();
        }
    }

    /** Drives a commit that has begun to its end, and says whether it took effect. */
    boolean finish() {
        boolean marked = true;
        for (Part part = parts; marked && part != null; part = part.next()) {
            marked = part instanceof Addition added
                    ? Ring.reserve(added.ring, added.place, added.found, token)
                    : occupy((Replacement) part);
        }
        OUTCOME.compareAndSet(this, Outcome.OPEN, marked ? Outcome.DONE : Outcome.FAILED);
        boolean done = outcome == Outcome.DONE;
        for (Part part = parts; part != null; part = part.next()) {
            if (part instanceof Replacement replaced) {
                replaced.cell.replace(this, done ? replaced.after : replaced.before);
            } else if (done && part instanceof Addition added) {
                Ring.write(added.ring, added.place, Ring.reserved(added.found, token), nowMicros);
            }
        }
        UNDER_WAY.compareAndSet(indexOf(token), this, null);
        return done;
    }

    private boolean occupy(Replacement part) {
        while (outcome == Outcome.OPEN) {
            Object seen = part.cell.content();
            if (seen == this || (seen == part.before && part.cell.replace(seen, this))) {
                return true;
            } else if (seen instanceof Commit other) {
                other.finish();
            } else if (seen != part.before) {
                return false;
            }
        }
        return false;
    }
}
