package dev.sluice.store.memory;

import dev.sluice.engine.decision.Charge;
import dev.sluice.rules.limit.Algorithm;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.store.algorithm.CounterState;
import dev.sluice.support.time.Clock;
import java.util.Iterator;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** The counters of one spec, and the memory that they hold. */
final class CounterTable {
    /** The map's node and its share of the bins, the counter, and the key. */
    private static final long ENTRY_BYTES = 32 + 12 + 24 + 32;

    private static final long CLOSED = -1;

    private final ConcurrentHashMap<CounterKey, Counter> counters = new ConcurrentHashMap<>();
    private final AtomicLong size = new AtomicLong();
    private final AtomicLong bytes = new AtomicLong();
    private final MemoryBudget budget;
    private volatile CounterSpec spec;

    private final ChangeQueue changes;

    private final Clock clock;

    CounterTable(CounterSpec spec, MemoryBudget budget, ChangeQueue changes, Clock clock) {
        this.clock = clock;
        this.changes = changes;
        this.spec = spec;
        this.budget = budget;
    }

    CounterSpec spec() {
        return spec;
    }

    /** A saved counter expires by the spec that was saved with it, so an edit that keeps counters longer saves them again. */
    void follow(CounterSpec edited) {
        boolean longer = edited.outlasts(spec);
        spec = edited;
        if (longer) {
            changes.addEverything();
        }
    }

    @Nullable
    Counter find(CounterKey key) {
        return counters.get(key);
    }

    /** The state of what {@link #find} gave: an empty one if nothing; null if it was retired, and is now unlinked. */
    @Nullable
    CounterState stateOf(CounterKey key, @Nullable Counter counter) {
        long correction = spec.algorithm() == Algorithm.FIXED_WINDOW ? clock.correctionMicros() : 0;
        if (counter == null) {
            return CounterState.empty(spec.algorithm()).following(correction);
        }
        for (CounterState state; (state = counter.state()) != null; ) {
            CounterState corrected = state.following(correction);
            if (corrected == state) {
                return state;
            } else if (counter.replace(state, corrected)) {
                account(corrected.bytes() - state.bytes());
            }
        }
        unlink(key, counter);
        return null;
    }

    boolean stillHas(CounterKey key, @Nullable Counter counter, CounterState state) {
        return counter == null ? find(key) == null : counter.content() == state;
    }

    /** Sees to it that the key has a counter, unless there is no room for one. */
    boolean create(Charge charge) {
        CounterKey key = charge.key();
        CounterState empty = CounterState.empty(spec.algorithm());
        long needed = ENTRY_BYTES + empty.bytes();
        long count;
        do {
            count = size.get();
            if (count == CLOSED || count >= spec.maxCounters()) {
                return counters.containsKey(key);
            }
        } while (!size.compareAndSet(count, count + 1));
        if (!budget.mayCreate(charge) || !reserve(needed, charge)) {
            size.decrementAndGet();
            return counters.containsKey(key);
        }
        if (counters.putIfAbsent(key, new Counter(empty, Counter.NEW)) != null) {
            size.decrementAndGet();
            account(-needed);
        } else {
            budget.guard().onCreated(charge);
        }
        return true;
    }

    /** Puts back a saved counter, before any request is decided. */
    void restore(CounterKey key, @Nullable Counter old, CounterState before, CounterState state) {
        if (old == null) {
            counters.put(key, new Counter(state, Counter.UNCHANGED));
            size.incrementAndGet();
            account(ENTRY_BYTES + state.bytes());
        } else {
            old.replace(before, state);
            account(state.bytes() - before.bytes());
        }
    }

    /** Notes that the counter's history has changed from this time on. Call it after the change is published. */
    void onChanged(CounterKey key, Counter counter, long fromMicros) {
        changes.add(this, key, counter, fromMicros);
    }

    /** Ends a counter's life, unless its state has moved on. */
    void retire(CounterKey key, Counter counter, CounterState state) {
        if (counter.replace(state, Counter.RETIRED)) {
            unlink(key, counter);
            size.decrementAndGet();
            account(-ENTRY_BYTES - state.bytes());
        }
    }

    /** Removes a retired counter: that very object, since the key may already have a new one. */
    private void unlink(CounterKey key, Counter counter) {
        counters.remove(key, counter);
    }

    /** Closes the table for good if it is empty. */
    boolean close() {
        return size.compareAndSet(0, CLOSED);
    }

    boolean closed() {
        return size.get() == CLOSED;
    }

    /** Makes room for a write that may grow a counter. Follow it with {@link #account(long, boolean)}. */
    boolean reserve(long growth, Charge charge) {
        if (growth <= 0) {
            return true;
        } else if (!budget.reserve(growth, charge)) {
            return false;
        }
        bytes.addAndGet(growth);
        return true;
    }

    /** Growth is returned if the write failed; shrinkage is counted once it has succeeded. */
    void account(long growth, boolean written) {
        account(written ? Math.min(growth, 0) : -Math.max(growth, 0));
    }

    private void account(long change) {
        if (change != 0) {
            budget.add(change);
            bytes.addAndGet(change);
        }
    }

    Iterator<Map.Entry<CounterKey, Counter>> iterator() {
        return counters.entrySet().iterator();
    }

    long size() {
        return Math.max(0, size.get());
    }

    long bytes() {
        return bytes.get();
    }

    Iterator<CounterKey> keys() {
        return counters.keySet().iterator();
    }
}
