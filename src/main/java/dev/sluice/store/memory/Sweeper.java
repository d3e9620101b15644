package dev.sluice.store.memory;

import dev.sluice.store.algorithm.CounterState;
import dev.sluice.support.time.Clock;
import java.util.Collections;
import java.util.Iterator;
import org.jspecify.annotations.Nullable;

/** Retires idle counters a few at a time, carrying on from where it last stopped. It is for one thread at a time. */
final class Sweeper {
    private final CounterTables tables;
    private final Clock clock;
    private Iterator<CounterTable> pending = Collections.emptyIterator();
    private Iterator<Cell> entries = Collections.emptyIterator();
    private @Nullable CounterTable table;

    Sweeper(CounterTables tables, Clock clock) {
        this.tables = tables;
        this.clock = clock;
    }

    /** Visits at most this many counters, and stops early at the end of a pass over all of them. */
    void sweep(long visits) {
        makeRoom();
        if (table == null) {
            pending = tables.all().iterator();
        }
        // Reading the clock once per step is safe, because a stale time can only delay a counter's removal.
        long nowMicros = clock.nowMicros();
        long correctionMicros = clock.correctionMicros();
        while (visits > 0) {
            if (table != null && entries.hasNext()) {
                visits--;
                Cell cell = entries.next();
                CounterState state = cell.stateIfIdle(table.spec(), nowMicros);
                if (state != null && state.following(correctionMicros).idle(table.spec(), nowMicros)) {
                    table.retire(cell, state);
                }
            } else if (!nextTable()) {
                return;
            }
        }
    }

    private boolean nextTable() {
        if (table != null) {
            tables.dropIfUnused(table);
        }
        table = pending.hasNext() ? pending.next() : null;
        entries = table == null ? Collections.emptyIterator() : table.cells().iterator();
        return table != null;
    }

    private void makeRoom() {
        for (CounterTable yielding : tables.yielding()) {
            var counters = yielding.cells().iterator();
            while (tables.budget().isShort() && counters.hasNext()) {
                Cell cell = counters.next();
                CounterState state = cell.state();
                if (state != null) {
                    yielding.retire(cell, state);
                }
            }
        }
    }
}
