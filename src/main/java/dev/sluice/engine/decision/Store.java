package dev.sluice.engine.decision;

import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Mode;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Keeps counters and decides on them. No method blocks, and a store without a network returns completed futures. */
public interface Store {
    /** Decides all the charges together, all or nothing. No two charges may name the same counter. */
    CompletableFuture<Result> decide(List<Charge> charges, Mode mode);

    /**
     * Corrects the cost of an earlier charge, even past the limit. A cost of 0 cancels it.
     *
     * @return whether the counter changed. It does not if the charge has already stopped counting.
     */
    CompletableFuture<Boolean> settle(Receipt receipt, long cost);

    /** The same, except that it is never put off until later. The answer is empty if the store cannot take it now. */
    default CompletableFuture<Optional<Boolean>> settleAtOnce(Receipt receipt, long cost) {
        return settle(receipt, cost).thenApply(Optional::of);
    }

    /** Forgets one counter's history. */
    CompletableFuture<Void> reset(CounterSpec spec, CounterKey key);

    /** Announces the rules in force, so that idle counters are kept for as long as those rules need them. */
    void configure(List<CounterSpec> specs);
}
