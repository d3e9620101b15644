package dev.sluice.store.shared;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.LocalStore;
import dev.sluice.engine.decision.Receipt;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.Mode;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Enforces a fixed share of each limit, for nodes that split their limits without a shared store. */
public final class ScaledStore implements LocalStore {
    private final LocalStore store;
    private final double share;

    public ScaledStore(LocalStore store, double share) {
        this.store = store;
        this.share = share;
    }

    @Override
    public Decision decideNow(List<Charge> charges, Mode mode) {
        List<Charge> scaled = new ArrayList<>(charges.size());
        for (Charge charge : charges) {
            List<Limit> limits = new ArrayList<>(charge.limits().size());
            charge.limits().forEach(limit -> limits.add(limit.scaled(share)));
            scaled.add(charge.withLimits(limits));
        }
        return store.decideNow(scaled, mode);
    }

    @Override
    public CompletableFuture<Boolean> settle(Receipt receipt, long cost) {
        return store.settle(receipt, cost);
    }

    @Override
    public CompletableFuture<Void> reset(CounterSpec spec, CounterKey key) {
        return store.reset(spec, key);
    }

    @Override
    public void configure(List<CounterSpec> specs) {
        store.configure(specs);
    }
}
