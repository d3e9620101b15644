package dev.sluice.store.memory;

import dev.sluice.engine.decision.Charge;
import dev.sluice.rules.limit.Algorithm;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.store.algorithm.CounterState;
import dev.sluice.support.time.Clock;
import java.util.Iterator;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** The counters of one spec, and the memory that they hold. */
final class CounterTable {
    /** The heap overhead per counter: the map's node, its share of the map's table, and the cell. */
    private static final long ENTRY_BYTES = 32 + 12 + 48;

    private static final long CLOSED = -1;

    private final ConcurrentHashMap<CounterKey, Cell> counters = new ConcurrentHashMap<>();
    private final AtomicLong size = new AtomicLong();
    private final AtomicLong bytes = new AtomicLong();
    private final MemoryBudget budget;
    private volatile CounterSpec spec;

    private final ChangeQueue changes;

    private final Clock clock;
    private final boolean forHolds;

    CounterTable(CounterSpec spec, MemoryBudget budget, ChangeQueue changes, Clock clock) {
        this.clock = clock;
        this.forHolds = spec.isForHolds();
        this.changes = changes;
        this.spec = spec;
        this.budget = budget;
    }

    CounterSpec spec() {
        return spec;
    }

    /**
     * Applies an edited spec. A saved counter expires by the spec that was saved with it, so if the edit keeps counters
     * longer, they must all be saved again.
     */
    void follow(CounterSpec edited) {
        boolean longer = edited.outlasts(spec);
        spec = edited;
        if (longer) {
            changes.addEverything();
        }
    }

    /** The key is a {@link CounterKey}, or an object that equals one. */
    @Nullable
    Cell find(Object key) {
        return counters.get(key);
    }

    /**
     * Returns the state of a cell from {@link #find}, or an empty state if there is no cell. If the cell was retired,
     * this unlinks it and returns null.
     */
    @Nullable
    CounterState stateOf(@Nullable Cell counter) {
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
        unlink(counter);
        return null;
    }

    /** Creates the key's counter if it is absent. Returns false if there is no room for it. */
    boolean create(Charge charge) {
        CounterKey key = charge.key();
        CounterState empty = CounterState.empty(spec.algorithm());
        long needed = ENTRY_BYTES + empty.bytes();
        long count;
        do {
            count = size.get();
            if (count == CLOSED || isAtItsLimit(count)) {
                return counters.containsKey(key);
            }
        } while (!size.compareAndSet(count, count + 1));
        if (!(forHolds || budget.mayCreate(charge)) || !reserve(needed, charge)) {
            size.decrementAndGet();
            return counters.containsKey(key);
        }
        Cell cell = new Cell(key, empty, Cell.NEW);
        if (counters.putIfAbsent(cell, cell) != null) {
            size.decrementAndGet();
            account(-needed);
        } else if (!forHolds) {
            budget.floods().onCreated(charge);
        }
        return true;
    }

    /** One rule's open holds may take a quarter of the budget, and those of all rules half, so that they cannot crowd counters out. */
    boolean isAtItsLimit(long count) {
        return forHolds
                ? bytes.get() >= budget.maxBytes() / 4 || budget.holdBytes.get() >= budget.maxBytes() / 2
                : count >= spec.maxCounters();
    }

    /** Puts back a saved counter, before any request is decided. */
    void restore(CounterKey key, @Nullable Cell old, CounterState before, CounterState state) {
        if (old == null) {
            Cell cell = new Cell(key, state, Cell.UNCHANGED);
            counters.put(cell, cell);
            size.incrementAndGet();
            account(ENTRY_BYTES + state.bytes());
        } else {
            old.replace(before, state);
            account(state.bytes() - before.bytes());
        }
    }

    /** Notes that the counter's history has changed from this time on. Call it after the change is published. */
    void onChanged(Cell counter, long fromMicros) {
        changes.add(this, counter, fromMicros);
    }

    /** Retires a counter if it still has this state, and returns whether it did. */
    boolean retire(Cell counter, CounterState state) {
        if (!counter.replace(state, Cell.RETIRED)) {
            return false;
        }
        unlink(counter);
        size.decrementAndGet();
        account(-ENTRY_BYTES - state.bytes());
        return true;
    }

    /** Removes a retired cell, unless its key already has a new one. */
    private void unlink(Cell counter) {
        counters.computeIfPresent(counter, (key, present) -> present.content() == Cell.RETIRED ? null : present);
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
        count(growth);
        return true;
    }

    /**
     * Finishes the accounting for a write: releases reserved growth if it failed, and counts shrinkage if it succeeded.
     */
    void account(long growth, boolean written) {
        account(written ? Math.min(growth, 0) : -Math.max(growth, 0));
    }

    private void account(long change) {
        if (change != 0) {
            budget.add(change);
            count(change);
        }
    }

    private void count(long change) {
        bytes.addAndGet(change);
        if (forHolds) {
            budget.holdBytes.addAndGet(change);
        }
    }

    Iterable<Cell> cells() {
        return counters.values();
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
