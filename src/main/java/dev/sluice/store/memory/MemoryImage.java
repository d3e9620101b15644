package dev.sluice.store.memory;

import static java.util.Objects.requireNonNull;

import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.store.algorithm.CounterState;
import dev.sluice.support.time.Clock;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;

/** A view of a {@link MemoryStore} for saving its counters and putting them back. It is for one thread at a time. */
public final class MemoryImage {
    private final CounterTables tables;
    private final ChangeQueue changes;
    private final Clock clock;

    MemoryImage(CounterTables tables, ChangeQueue changes, Clock clock) {
        this.tables = tables;
        this.changes = changes;
        this.clock = clock;
    }

    /** Changes a counter before any request is decided. Returns false if the budget has no room for it. */
    public boolean restore(CounterSpec spec, CounterKey key, UnaryOperator<CounterState> change) {
        CounterTable table = tables.of(spec);
        table.follow(spec);
        Cell old = table.find(key);
        CounterState before = requireNonNull(table.stateOf(old));
        CounterState state = change.apply(before);
        if (old == null && state.idle(spec, clock.nowMicros())) {
            return true;
        } else if (old == null && tables.budget().usedBytes() >= tables.budget().maxBytes()) {
            return false;
        }
        table.restore(key, old, before, state);
        return true;
    }

    /** From now on, changes are recorded for {@link #drainChanges}. */
    public void trackChanges() {
        changes.start();
    }

    /** Hands over what has changed. Returns false if changes were lost, so that everything must be saved again. */
    public boolean drainChanges(Consumer<SavedCounter> sink) {
        return changes.drain(sink);
    }

    /** Hands over every counter, and marks each one as saved just before. */
    public void forEach(Consumer<SavedCounter> sink) {
        for (CounterTable table : tables.all()) {
            for (Cell cell : table.cells()) {
                cell.takeChange();
                sink.accept(SavedCounter.of(table.spec(), cell, cell.snapshot(), 0));
            }
        }
    }
}
