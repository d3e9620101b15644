package dev.sluice.store.shared;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.core.Charge;
import dev.sluice.core.CounterId;
import dev.sluice.core.CounterSpec;
import dev.sluice.core.Mode;
import dev.sluice.core.Store;
import dev.sluice.core.Verdict;
import dev.sluice.store.lease.Leases;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** The store of a node among many: a repeated refusal, else leases and Redis, else the fallback. It never fails. */
public final class SharedStore implements Store {
    private final SharedCounters counters;
    private final Leases leases;
    private final RefusalCache refusals;
    private final Fallback fallback;

    public SharedStore(SharedCounters counters, Leases leases, RefusalCache refusals, Fallback fallback) {
        this.counters = counters;
        this.leases = leases;
        this.refusals = refusals;
        this.fallback = fallback;
    }

    @Override
    public CompletableFuture<Verdict> decide(List<Charge> charges, Mode mode) {
        if (!mode.canRefuse()) {
            return adjust(charges, mode);
        }
        if (refusals.repeat(charges)) {
            return completedFuture(Verdict.REFUSED);
        }
        List<Participant> parts = new ArrayList<>(2);
        List<Charge> exact = new ArrayList<>(charges.size());
        for (Charge charge : charges) {
            Participant leased = leases.part(charge);
            if (leased == null) {
                exact.add(charge);
            } else {
                parts.add(leased);
            }
        }
        if (exact.isEmpty()) {
            return new Transaction(parts, mode, fallback).run();
        }
        parts.addAll(counters.parts(exact));
        Runnable remember = refusals.prepare(charges);
        Transaction transaction = new Transaction(parts, mode, fallback);
        return transaction.run().thenApply(verdict -> {
            if (verdict == Verdict.REFUSED && !transaction.fellBack()) {
                remember.run();
            }
            return verdict;
        });
    }

    /** A forced charge or a refund goes to Redis, after this node's leases have reported what they spent. */
    private CompletableFuture<Verdict> adjust(List<Charge> charges, Mode mode) {
        return leases.report(charges)
                .thenCompose(reported -> new Transaction(counters.parts(charges), mode, fallback).run())
                .whenComplete((verdict, failure) -> charges.forEach(charge -> reconsider(charge.counter())));
    }

    @Override
    public CompletableFuture<Void> reset(CounterSpec spec, String key) {
        return fallback.local()
                .reset(spec, key)
                .thenCompose(local -> counters.reset(spec, key))
                .whenComplete((done, failure) -> reconsider(new CounterId(spec, key)));
    }

    private void reconsider(CounterId counter) {
        refusals.forget(counter);
        leases.reconsider(counter);
    }

    @Override
    public void configure(List<CounterSpec> specs) {
        fallback.local().configure(specs);
        counters.configure(specs);
    }
}
