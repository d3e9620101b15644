package dev.sluice.store.shared;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.core.Charge;
import dev.sluice.core.CounterKey;
import dev.sluice.core.CounterSpec;
import dev.sluice.core.Mode;
import dev.sluice.core.Receipt;
import dev.sluice.core.Result;
import dev.sluice.core.Store;
import dev.sluice.core.Verdict;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** The store of one node among many. It tries the refusal cache, then the shared counters, then the fallback. */
public final class SharedStore implements Store {
    private final SharedCounters counters;
    private final RefusalCache refusals;
    private final Fallback fallback;

    public SharedStore(SharedCounters counters, RefusalCache refusals, Fallback fallback) {
        this.counters = counters;
        this.refusals = refusals;
        this.fallback = fallback;
    }

    @Override
    public CompletableFuture<Result> decide(List<Charge> charges, Mode mode) {
        Result cached = mode.canRefuse() ? refusals.find(charges) : null;
        if (cached != null) {
            return completedFuture(cached);
        }
        List<Participant> participants = counters.participants(charges, mode);
        Transaction transaction = new Transaction(charges, participants, mode, fallback);
        Consumer<Result> cache = refusals.prepare(charges);
        return transaction.run().thenApply(result -> {
            if (!mode.canRefuse()) {
                charges.forEach(charge -> refusals.forget(charge.spec(), charge.key()));
            } else if (result.verdict() == Verdict.REFUSED
                    && !transaction.fellBack()
                    && participants.stream().anyMatch(Participant::isRemote)) {
                cache.accept(result);
            }
            return result;
        });
    }

    /** A correction that meets an outage leaves the charge as it was. */
    @Override
    public CompletableFuture<Boolean> settle(Receipt receipt, long cost) {
        if (requireNonNull(receipt.stamp()).local()) {
            return fallback.local().settle(receipt, cost);
        }
        return StoreUnavailableException.orElse(counters.settle(receipt, cost), false)
                .whenComplete((changed, failure) -> refusals.forget(
                        receipt.charge().spec(), receipt.charge().key()));
    }

    @Override
    public CompletableFuture<Void> reset(CounterSpec spec, CounterKey key) {
        return fallback.local()
                .reset(spec, key)
                .thenCompose(local -> counters.reset(spec, key))
                .whenComplete((done, failure) -> refusals.forget(spec, key));
    }

    @Override
    public void configure(List<CounterSpec> specs) {
        fallback.local().configure(specs);
        counters.configure(specs);
    }
}
