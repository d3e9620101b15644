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
    /** The last content of every cell. */
    static final Object RETIRED = new Object();

    static final long UNCHANGED = Long.MAX_VALUE;

    /** The counter has never been saved, so its first change replaces whatever was saved under its key. */
    static final long NEW = UNCHANGED - 1;

    private static final AtomicReferenceFieldUpdater<Cell, Object> CONTENT =
            AtomicReferenceFieldUpdater.newUpdater(Cell.class, Object.class, "content");
    private static final AtomicLongFieldUpdater<Cell> CHANGED =
            AtomicLongFieldUpdater.newUpdater(Cell.class, "changedFromMicros");

    private static final int BACK_OFF_READS = 16;

    private volatile Object content;

    /** The earliest time of any change that has not been saved, or one of the two constants. */
    private volatile long changedFromMicros;

    // Where the live times of a ring began and ended lately. These are only hints, and are checked before use.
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

    Ring read(long[] ring) {
        Ring view = Ring.read(ring, endHint);
        if (view.endPlace() != endHint) {
            endHint = view.endPlace();
        }
        return view;
    }

    Ring live(Ring view, long horizonMicros) {
        return view.after(horizonMicros, firstHint);
    }

    /** Publishes a view that has one more charge than the ring, unless another thread came first. */
    boolean append(Ring next) {
        if (!next.append()) {
            backOff();
            return false;
        }
        firstHint = next.firstPlace();
        endHint = next.endPlace();
        return true;
    }

    /** A few hundred nanoseconds, in which the winner makes several charges without losing the cache line. */
    private static void backOff() {
        for (int i = 0; i < BACK_OFF_READS; i++) {
            var unused = System.nanoTime();
        }
    }

    /** The current state, after sealing a ring or finishing a commit. It is null once the cell is retired. */
    @Nullable
    CounterState state() {
        while (true) {
            Object seen = content;
            if (seen instanceof CounterState state) {
                return state;
            } else if (seen instanceof Commit commit) {
                commit.finish();
            } else if (seen instanceof long[] ring) {
                Ring sealed = live(read(ring), 0).seal();
                if (sealed != null) {
                    replace(ring, sealed);
                }
            } else {
                return null;
            }
        }
    }

    /** The same, except that a ring is copied and stays open, so the state cannot be replaced. */
    @Nullable
    CounterState snapshot() {
        return content instanceof long[] ring ? read(ring).detached() : state();
    }

    /** The state if it is idle. This leaves a live ring open, so that a sweep does not slow its next charge. */
    @Nullable
    CounterState stateIfIdle(CounterSpec spec, long nowMicros) {
        CounterState state = content instanceof long[] ring && !read(ring).idle(spec, nowMicros) ? null : state();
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
