package dev.sluice.store.memcached;

import dev.sluice.engine.decision.Charge;
import dev.sluice.store.shared.StoreUnavailableException;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Changes one counter without checking its limits, as a settlement or a write-back does. */
final class CounterUpdate<T> extends ItemOperation<T> {
    private final Function<Item, T> change;
    private @Nullable T outcome;

    CounterUpdate(Charge charge, String key, Function<Item, T> change) {
        super(List.of(charge), List.of(key));
        this.change = change;
    }

    @Override
    void apply() {
        outcome = change.apply(items[0]);
    }

    @Override
    boolean conclude() {
        if (items[0].hasNoRoom()) {
            // Like a call in an outage, the update is kept and tried again later.
            result.completeExceptionally(new StoreUnavailableException());
        } else if (items[0].rejection == null) {
            result.complete(outcome);
        }
        return result.isDone();
    }
}
