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
     * Corrects the cost of an earlier charge, even past the limit. A cost of 0 cancels it, and an increase counts from now.
     *
     * <p>A charge with a {@link Charge#holdId} is settled at most once, so the call is safe to repeat. A shared store needs no stamp for
     * such a slot, and then also sees to it that the charge is not made if it arrives later.
     *
     * @return false if the charge was settled before, or has stopped counting and so cannot be lowered
     */
    CompletableFuture<Boolean> settle(Charge receipt, long cost);

    /** The same, except that it is never put off until later. The answer is empty if the store cannot take it now. */
    default CompletableFuture<Optional<Boolean>> settleAtOnce(Charge receipt, long cost) {
        return settle(receipt, cost).thenApply(Optional::of);
    }

    /** Forgets one counter's history. */
    CompletableFuture<Void> reset(CounterSpec spec, CounterKey key);

    /** Announces the rules in force, so that idle counters are kept for as long as those rules need them. */
    void configure(List<CounterSpec> specs);
}
