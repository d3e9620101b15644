package dev.sluice.store.memory;

import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.store.algorithm.CounterState;
import java.util.concurrent.atomic.AtomicLongFieldUpdater;
import java.util.concurrent.atomic.AtomicReferenceFieldUpdater;
import org.jspecify.annotations.Nullable;

/**
 * One atomic reference to a counter's content. The content is a {@link CounterState}, an {@link AppendableLog}, a
 * {@link Commit} that is under way, or {@link #RETIRED}.
 */
final class Counter {
    /** The last content of every counter. */
    static final Object RETIRED = new Object();

    private static final AtomicReferenceFieldUpdater<Counter, Object> CONTENT =
            AtomicReferenceFieldUpdater.newUpdater(Counter.class, Object.class, "content");

    static final long UNCHANGED = Long.MAX_VALUE;

    /** The counter has never been saved, so its first change replaces whatever was saved under its key. */
    static final long NEW = UNCHANGED - 1;

    private static final AtomicLongFieldUpdater<Counter> CHANGED =
            AtomicLongFieldUpdater.newUpdater(Counter.class, "changedFromMicros");

    private volatile Object content;

    /** The earliest time of any change that has not been saved, or one of the two constants. */
    private volatile long changedFromMicros;

    Counter(CounterState state, long changedFromMicros) {
        this.content = state;
        this.changedFromMicros = changedFromMicros;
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

    /** The current state, without slowing the next charge as {@link #state} would. */
    @Nullable
    CounterState snapshot() {
        return content instanceof AppendableLog log ? log.snapshot() : state();
    }

    /** The current state, after sealing an appendable log or finishing a commit. It is null once retired. */
    @Nullable
    CounterState state() {
        while (true) {
            Object seen = content;
            if (seen instanceof CounterState state) {
                return state;
            } else if (seen instanceof AppendableLog log) {
                replace(log, log.seal());
            } else if (seen instanceof Commit commit) {
                commit.finish();
            } else {
                return null;
            }
        }
    }

    /** The state if it is idle. This leaves a live log unsealed, so that a sweep does not slow its next charge. */
    @Nullable
    CounterState stateIfIdle(CounterSpec spec, long nowMicros) {
        CounterState state = content instanceof AppendableLog log && !log.idle(spec, nowMicros) ? null : state();
        return state != null && state.idle(spec, nowMicros) ? state : null;
    }

    Object content() {
        return content;
    }

    boolean replace(Object expected, Object next) {
        return CONTENT.compareAndSet(this, expected, next);
    }
}
