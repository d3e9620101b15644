package dev.sluice.store.memcached;

import dev.sluice.engine.decision.Charge;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** An operation on some of a round's items. It is retried in later rounds until its changes have been written. */
abstract class ItemOperation<T> {
    final List<Charge> charges;
    final List<String> keys;

    /** The present round's items, one for each charge. */
    final Item[] items;

    final CompletableFuture<T> result = new CompletableFuture<>();
    final long submittedNanos = System.nanoTime();

    ItemOperation(List<Charge> charges, List<String> keys) {
        this.charges = charges;
        this.keys = keys;
        this.items = new Item[charges.size()];
    }

    /** Applies the operation to the items, before they are written. */
    abstract void apply();

    /** Called after the round's writes. Returns false to be retried in the next round. */
    abstract boolean conclude();

    /** Ends an operation that cannot go on, and leaves its counters as they were. */
    void giveUp(RuntimeException cause) {
        result.completeExceptionally(cause);
    }
}
