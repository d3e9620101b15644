package dev.sluice.store.memory;

import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.store.algorithm.CounterState;
import dev.sluice.store.algorithm.SlidingLog;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.concurrent.atomic.AtomicLongFieldUpdater;
import java.util.concurrent.atomic.AtomicReferenceFieldUpdater;
import org.jspecify.annotations.Nullable;

/**
 * One counter in memory: its key, and one atomic reference to its content. The content is a {@link CounterState}, an open log,
 * a {@link Commit} that is under way, or {@link #RETIRED}.
 *
 * <p>An <em>open log</em> is the bare array of a sliding log whose charges all cost 1. Its times are followed by free places,
 * and a charge takes the first of those by CAS. That stores no young object in an old cell, which would cost the garbage collector
 * more than the decision itself. Any other change first puts a seal in that place, after which the log is immutable.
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
    private static final VarHandle PLACES = MethodHandles.arrayElementVarHandle(long[].class);
    private static final long FREE = 0;
    private static final long SEALED = -1;
    private static final int BACK_OFF_READS = 16;

    private volatile Object content;

    /** The earliest time of any change that has not been saved, or one of the two constants. */
    private volatile long changedFromMicros;

    // Where the live times of an open log began and ended lately. These are only hints, and are checked before use.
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

    /** How many times the open log has, or -1 if it is no longer the content. */
    int end(long[] times) {
        int end = endHint;
        end = end > 0 && end <= times.length && timeAt(times, end - 1) > 0 ? end : 1;
        while (end < times.length && timeAt(times, end) > 0) {
            end++;
        }
        // The log that follows a sealed one goes on in the same array, so it may have overwritten the seal.
        return content == times ? end : -1;
    }

    private static long timeAt(long[] times, int place) {
        return (long) PLACES.getVolatile(times, place);
    }

    /** The open log as a state. Times up to the horizon may be left out. */
    SlidingLog view(long[] times, int end, long horizonMicros) {
        int first = firstHint;
        return SlidingLog.over(
                times, first > 0 && first < end && times[first - 1] <= horizonMicros ? first : 0, end, horizonMicros);
    }

    /** Whether the open log still ends there. */
    boolean stillEnds(long[] times, int end) {
        return (end == times.length || timeAt(times, end) <= 0) && content == times;
    }

    /** Whether the state is the open log with one more time, for which the log has a free place. */
    static boolean continues(long[] times, int end, SlidingLog next) {
        return next.continues(times, end) && end < times.length && timeAt(times, end) != SEALED;
    }

    /** Publishes a state that {@link #continues} the open log, unless another thread came first. */
    boolean append(long[] times, int end, SlidingLog next) {
        if (!PLACES.compareAndSet(times, end, FREE, next.newest())) {
            backOff();
            return false;
        }
        firstHint = next.first();
        endHint = end + 1;
        return true;
    }

    /** A few hundred nanoseconds, in which the winner makes several charges without losing the cache line. */
    private static void backOff() {
        for (int i = 0; i < BACK_OFF_READS; i++) {
            var unused = System.nanoTime();
        }
    }

    /** Stops the open log from growing beyond this end. Returns false if it already has. */
    static boolean seal(long[] times, int end) {
        return end == times.length || (long) PLACES.compareAndExchange(times, end, FREE, SEALED) <= 0;
    }

    /** Replaces the content with an open log that has this many times. */
    boolean open(Object expected, long[] times, int end) {
        firstHint = 0;
        endHint = end;
        return replace(expected, times);
    }

    /** The current state, after sealing an open log or finishing a commit. It is null once the cell is retired. */
    @Nullable
    CounterState state() {
        return state(true);
    }

    /** The same, except that an open log stays open, so the state cannot be replaced. */
    @Nullable
    CounterState snapshot() {
        return state(false);
    }

    private @Nullable CounterState state(boolean seals) {
        while (true) {
            Object seen = content;
            if (seen instanceof CounterState state) {
                return state;
            } else if (seen instanceof Commit commit) {
                commit.finish();
            } else if (seen instanceof long[] times) {
                int end = end(times);
                if (end > 0 && !seals) {
                    return view(times, end, 0);
                } else if (end > 0 && seal(times, end)) {
                    replace(times, view(times, end, 0));
                }
            } else {
                return null;
            }
        }
    }

    /** The state if it is idle. This leaves a live log open, so that a sweep does not slow its next charge. */
    @Nullable
    CounterState stateIfIdle(CounterSpec spec, long nowMicros) {
        CounterState seen = snapshot();
        CounterState state = seen != null && seen.idle(spec, nowMicros) ? state() : null;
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
