package dev.sluice.store.memory;

import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.store.algorithm.CounterState;
import dev.sluice.store.algorithm.Ring;
import java.util.concurrent.atomic.AtomicLongFieldUpdater;
import java.util.concurrent.atomic.AtomicReferenceFieldUpdater;
import org.jspecify.annotations.Nullable;

/**
 * One counter in memory: its key, and one atomic reference to its content. The content is a {@link CounterState}, the array of a
 * {@link Ring}, a {@link Commit} that is under way, or {@link #RETIRED}. A ring is sealed before anything replaces it.
 */
final class Cell extends CounterKey {
    /** The content of a cell that has been removed. It is never replaced. */
    static final Object RETIRED = new Object();

    static final long UNCHANGED = Long.MAX_VALUE;

    /** The counter has never been saved, so its first change replaces whatever was saved under its key. */
    static final long NEW = UNCHANGED - 1;

    private static final AtomicReferenceFieldUpdater<Cell, Object> CONTENT =
            AtomicReferenceFieldUpdater.newUpdater(Cell.class, Object.class, "content");
    private static final AtomicLongFieldUpdater<Cell> CHANGED =
            AtomicLongFieldUpdater.newUpdater(Cell.class, "changedFromMicros");

    private volatile Object content;

    /** The earliest time of any change that has not been saved, or {@link #UNCHANGED} or {@link #NEW}. */
    private volatile long changedFromMicros;

    // Recent positions of the start and end of a ring's live entries. They are only hints, and are checked before use.
    private int firstHint;
    private int endHint;

    Cell(CounterKey key, CounterState state, long changedFromMicros) {
        super(key.high(), key.low());
        this.content = state;
        this.changedFromMicros = changedFromMicros;
    }

    Object content() {
        return content;
    }

    boolean replace(Object expected, Object next) {
        return CONTENT.compareAndSet(this, expected, next);
    }

    /** Returns the content, after helping any commit to finish. For a ring, it also points the cursor at it. */
    Object read(Ring cursor) {
        while (true) {
            Object seen = content;
            if (seen instanceof long[] ring) {
                cursor.prefetch(ring, firstHint, endHint);
                cursor.read(ring, endHint);
                if (!cursor.isReserved()) {
                    return ring;
                }
                // If the place is still reserved after its commit has finished, that commit failed, and the place
                // counts as unused.
                Commit.finishAtIndexOf(cursor.token());
                if (cursor.isCurrent()) {
                    return ring;
                }
            } else if (seen instanceof Commit commit) {
                commit.finish();
            } else {
                return seen;
            }
        }
    }

    void skipUpTo(long horizonMicros, Ring cursor) {
        cursor.skipUpTo(horizonMicros, firstHint);
    }

    /** Notes where the ring's live times lie, after the cursor's new entry has been written. */
    void noteEnds(Ring cursor) {
        firstHint = cursor.firstPlace();
        endHint = cursor.endPlace() + 1;
    }

    /** The current state, after sealing a ring or finishing a commit. It is null once the cell is retired. */
    @Nullable
    CounterState state() {
        while (true) {
            Ring cursor = new Ring();
            Object seen = read(cursor);
            if (!(seen instanceof long[])) {
                return seen instanceof CounterState state ? state : null;
            }
            skipUpTo(0, cursor);
            if (cursor.seal()) {
                replace(seen, cursor);
            }
        }
    }

    /**
     * Like {@link #state}, but copies a ring instead of sealing it, so the result cannot be passed to {@link #replace}.
     */
    @Nullable
    CounterState snapshot() {
        Ring cursor = new Ring();
        return read(cursor) instanceof long[] ? cursor.detached() : state();
    }

    /**
     * Returns the state if it is idle, or else null. A live ring stays unsealed, so that a sweep does not slow its next
     * charge.
     */
    @Nullable
    CounterState stateIfIdle(CounterSpec spec, long nowMicros) {
        Ring cursor = new Ring();
        CounterState state = read(cursor) instanceof long[] && !cursor.idle(spec, nowMicros) ? null : state();
        return state != null && state.idle(spec, nowMicros) ? state : null;
    }

    /** Notes a change, and says whether it is the first one since the counter was saved. */
    boolean markChanged(long fromMicros) {
        while (true) {
            long before = changedFromMicros;
            if (before <= fromMicros) {
                return false;
            } else if (CHANGED.compareAndSet(this, before, before == NEW ? 0 : fromMicros)) {
                return before >= NEW;
            }
        }
    }

    /** Returns the time from which the counter must be saved. Read its state after this, not before. */
    long takeChange() {
        return CHANGED.getAndSet(this, UNCHANGED);
    }
}
