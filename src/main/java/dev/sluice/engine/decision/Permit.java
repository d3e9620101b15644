package dev.sluice.engine.decision;

import dev.sluice.support.tasks.Futures;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * The charges that one decision made. A permit is a plain value, so any node that shares the store can settle it. It
 * acts on those very charges, in the window where they were made, and must be used at most once.
 */
public record Permit(List<Receipt> receipts) {
    /** Takes the charges back. */
    public CompletableFuture<Void> cancel(Store store) {
        return settle(store, 0);
    }

    /** Corrects each charge to this cost. */
    public CompletableFuture<Void> settle(Store store, long cost) {
        return Futures.all(receipts.stream()
                .filter(receipt -> receipt.charge().cost() != cost)
                .map(receipt -> store.settle(receipt, cost)));
    }
}
