package dev.sluice.store.shared;

import dev.sluice.core.Charge;
import dev.sluice.core.CounterSpec;
import dev.sluice.core.Limit;
import dev.sluice.core.Mode;
import dev.sluice.core.Store;
import dev.sluice.core.Verdict;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.ToDoubleFunction;

/** Enforces this node's share of each limit: rounded down, but at least 1 of a limit above 0. */
public final class ScaledStore implements Store {
    /** Keeps 0.29 of 100 from being 28. */
    private static final double ROUNDING = 1e-6;

    private final Store store;
    private final ToDoubleFunction<CounterSpec> shares;

    public ScaledStore(Store store, ToDoubleFunction<CounterSpec> shares) {
        this.store = store;
        this.shares = shares;
    }

    @Override
    public CompletableFuture<Verdict> decide(List<Charge> charges, Mode mode) {
        for (Charge charge : charges) {
            double share = shares.applyAsDouble(charge.spec());
            List<Limit> narrowed = new ArrayList<>(charge.limits().size());
            for (Limit limit : charge.limits()) {
                narrowed.add(new Limit(part(limit.count(), share), limit.windowMicros(), part(limit.burst(), share)));
            }
            charge.holdTo(narrowed);
        }
        return store.decide(charges, mode);
    }

    private static long part(long whole, double share) {
        return whole == 0 ? 0 : Math.max(1, (long) (whole * share + ROUNDING));
    }

    @Override
    public CompletableFuture<Void> reset(CounterSpec spec, String key) {
        return store.reset(spec, key);
    }

    @Override
    public void configure(List<CounterSpec> specs) {
        store.configure(specs);
    }
}
