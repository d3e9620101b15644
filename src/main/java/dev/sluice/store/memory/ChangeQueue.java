package dev.sluice.store.memory;

import dev.sluice.store.algorithm.CounterState;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

/** The counters that have changed since they were last saved. It is bounded, and records nothing until it is started. */
final class ChangeQueue {
    /** An entry takes about 50 bytes, so a full queue takes about a tenth as much memory as the counters' budget. */
    private static final int BUDGET_BYTES_PER_ENTRY = 512;

    private record Change(CounterTable table, Cell cell) {}

    private final Queue<Change> queue = new ConcurrentLinkedQueue<>();
    private final AtomicLong size = new AtomicLong();
    private final AtomicBoolean overflowed = new AtomicBoolean();
    private final long capacity;
    private volatile boolean started;

    ChangeQueue(long budgetBytes) {
        capacity = Math.max(1_000, budgetBytes / BUDGET_BYTES_PER_ENTRY);
    }

    void start() {
        started = true;
    }

    void add(CounterTable table, Cell cell, long fromMicros) {
        if (!started || !cell.markChanged(fromMicros)) {
            return;
        } else if (size.get() >= capacity) {
            addEverything();
            return;
        }
        size.incrementAndGet();
        queue.add(new Change(table, cell));
    }

    void addEverything() {
        overflowed.set(true);
    }

    /** Passes the queued changes to the sink. Returns false if some were lost, so that every counter must be saved. */
    boolean drain(Consumer<SavedCounter> sink) {
        boolean complete = !overflowed.getAndSet(false);
        for (long left = size.get(); left > 0 && !queue.isEmpty(); left--) {
            Change change = queue.remove();
            size.decrementAndGet();
            long from = change.cell().takeChange();
            CounterState state = change.cell().snapshot();
            if (from < Cell.NEW && (state != null || change.table().find(change.cell()) == null)) {
                sink.accept(SavedCounter.of(change.table().spec(), change.cell(), state, from));
            }
        }
        return complete;
    }
}
