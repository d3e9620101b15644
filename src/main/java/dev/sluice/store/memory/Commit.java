package dev.sluice.store.memory;

import dev.sluice.store.algorithm.Ring;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicReferenceFieldUpdater;
import org.jspecify.annotations.Nullable;

/**
 * Changes several counters at once, without a lock.
 *
 * <p>The commit puts itself in each counter, settles its outcome with one CAS, then gives way to the new states or the
 * old. Any thread that meets it does the same work, so a stalled owner holds up nobody. All commits take counters in
 * the same order, so helping never goes in a circle. A late helper can put a settled commit back only where the old
 * state still stands, which means that it failed, and it is then simply undone again.
 *
 * <p>A {@link Ring} that takes its charge in place is both the old content and the new. A thread that read it before the commit came
 * could still write to it, so the commit also reserves the place, and writes the time there once it has succeeded. Both steps work only once,
 * so a late helper does no harm there either.
 */
final class Commit {
    private enum Outcome {
        OPEN,
        DONE,
        FAILED
    }

    /** One counter's change. If a ring takes it in place, {@code place} is where, and {@code found} is what stood there. */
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

    private Commit(Part parts, long nowMicros) {
        this.parts = parts;
        this.nowMicros = nowMicros;
    }

    /** Makes all the changes or none, and says which. A single change is one CAS, which needs no helper. */
    static boolean publish(Part parts, long nowMicros) {
        if (parts.next != null) {
            return new Commit(parts, nowMicros).finish();
        }
        long[] ring = parts.ringInPlace();
        return ring == null
                ? parts.cell.replace(parts.before, parts.after)
                : Ring.write(ring, parts.place, parts.found, nowMicros);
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
