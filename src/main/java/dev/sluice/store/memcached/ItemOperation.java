package dev.sluice.store.memcached;

import dev.sluice.engine.decision.Charge;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Something that a round does to its items. It takes part in round after round, until its changes have been written. */
abstract class ItemOperation<T> {
    final List<Charge> charges;
    final List<String> keys;
    final CompletableFuture<T> result = new CompletableFuture<>();
    final long submittedNanos = System.nanoTime();

    ItemOperation(List<Charge> charges, List<String> keys) {
        this.charges = charges;
        this.keys = keys;
    }

    /** Works on the items, whose changes are not yet written. There is one for each charge. */
    abstract void apply(Item[] items);

    /** Is called after the swaps. Returns false to take part in another round. */
    abstract boolean conclude(Item[] items);

    /** Ends an operation that cannot go on, and leaves its counters as they were. */
    void giveUp(RuntimeException cause) {
        result.completeExceptionally(cause);
    }
}
