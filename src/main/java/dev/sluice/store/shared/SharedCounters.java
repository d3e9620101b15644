package dev.sluice.store.shared;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Store;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Mode;
import dev.sluice.store.algorithm.Entry;
import dev.sluice.support.tasks.Futures;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * Counters that several nodes share across a network. When they cannot be reached, a future fails with {@link
 * StoreUnavailableException}.
 */
public interface SharedCounters {
    /** Splits charges into the fewest groups that can each be decided atomically, in the order to ask them. */
    List<Participant> participants(List<Charge> charges, Mode mode);

    /** See {@link Store#settle}. */
    CompletableFuture<Boolean> settle(Charge receipt, long cost);

    /** Takes back every charge of a result. */
    default CompletableFuture<Void> cancel(Decision result) {
        return Futures.all(result.receipts().stream().map(receipt -> settle(receipt, 0)));
    }

    /**
     * Adds charges that a node admitted by itself during an outage, even past the limit. A repeat of the call changes
     * nothing.
     *
     * @param entries the charges, oldest first. Each has an age in place of a timestamp, so that the node's clock need
     *     not agree with the store's.
     * @param id the idempotency key, which is the same for a retry and differs for every other call
     * @return the store's time
     */
    CompletableFuture<Long> backfill(Charge charge, List<Entry> entries, long id);

    CompletableFuture<Void> reset(CounterSpec spec, CounterKey key);

    void configure(List<CounterSpec> specs);
}
