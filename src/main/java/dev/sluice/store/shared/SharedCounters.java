package dev.sluice.store.shared;

import dev.sluice.core.Charge;
import dev.sluice.core.CounterKey;
import dev.sluice.core.CounterSpec;
import dev.sluice.core.Mode;
import dev.sluice.core.Receipt;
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
    CompletableFuture<Boolean> settle(Receipt receipt, long cost);

    CompletableFuture<Void> reset(CounterSpec spec, CounterKey key);

    void configure(List<CounterSpec> specs);
}
