package dev.sluice.store.shared;

import dev.sluice.core.Charge;
import dev.sluice.core.CounterKey;
import dev.sluice.core.CounterSpec;
import dev.sluice.core.Limit;
import dev.sluice.core.Mode;
import dev.sluice.core.Receipt;
import dev.sluice.core.Result;
import dev.sluice.core.Store;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.ToDoubleFunction;

/** Enforces this node's share of each limit. The share is rounded down, but is at least 1 of a limit above 0. */
public final class ScaledStore implements Store {
    /** Keeps 0.29 of 100 from becoming 28. */
    private static final double ROUNDING = 1e-6;

    private final Store store;
    private final ToDoubleFunction<CounterSpec> shares;

    public ScaledStore(Store store, ToDoubleFunction<CounterSpec> shares) {
        this.store = store;
        this.shares = shares;
    }

    @Override
    public CompletableFuture<Result> decide(List<Charge> charges, Mode mode) {
        List<Charge> scaled = new ArrayList<>(charges.size());
        for (Charge charge : charges) {
            double share = shares.applyAsDouble(charge.spec());
            List<Limit> limits = new ArrayList<>(charge.limits().size());
            charge.limits().forEach(limit -> limits.add(scale(limit, share)));
            scaled.add(charge.withLimits(limits));
        }
        return store.decide(scaled, mode);
    }

    static Limit scale(Limit limit, double share) {
        return new Limit(part(limit.count(), share), limit.windowMicros(), part(limit.burst(), share));
    }

    private static long part(long whole, double share) {
        return whole == 0 ? 0 : Math.max(1, (long) (whole * share + ROUNDING));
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
