package dev.sluice.engine.decision;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Mode;
import dev.sluice.support.tasks.Futures;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Keeps counters and decides on them. No method blocks, and a store without a network returns completed futures. */
public interface Store {

    /** Decides all the charges together, all or nothing. No two charges may name the same counter. */
    CompletableFuture<Decision> decide(List<Charge> charges, Mode mode);

    /** Decides one charge, which may be that of a shadow rule or have no limits. */
    default CompletableFuture<Decision> decideAlone(Charge charge, Mode mode) {
        return charge.limits().isEmpty()
                ? completedFuture(Decision.UNLIMITED)
                : Futures.start(() -> decide(List.of(charge), mode)).thenApply(Decision::withSlotWaits);
    }

    /**
     * Corrects the cost of an earlier charge, even past the limit. A cost of 0 cancels the charge, and an increase
     * counts from now.
     *
     * <p>A charge with a {@link Charge#holdId} is settled at most once, so the call is safe to repeat. A shared store
     * can release a held slot without its stamp. In that case it also rejects the original charge if that arrives
     * later.
     *
     * @return false if the charge was already settled, or has expired and so cannot be lowered
     */
    CompletableFuture<Boolean> settle(Charge receipt, long cost);

    /** Like {@link #settle}, but never defers the settlement. The result is empty if the store cannot take it now. */
    default CompletableFuture<Optional<Boolean>> settleAtOnce(Charge receipt, long cost) {
        return settle(receipt, cost).thenApply(Optional::of);
    }

    /** Forgets one counter's history. */
    CompletableFuture<Void> reset(CounterSpec spec, CounterKey key);

    /** Tells the store the current rules, so that it keeps idle counters for as long as those rules need them. */
    void configure(List<CounterSpec> specs);
}
