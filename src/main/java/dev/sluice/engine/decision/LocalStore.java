package dev.sluice.engine.decision;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.rules.limit.Mode;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** A store in this process, which answers without a future. */
public interface LocalStore extends Store {
    /** See {@link Store#decide}. */
    Decision decideNow(List<Charge> charges, Mode mode);

    @Override
    default CompletableFuture<Decision> decide(List<Charge> charges, Mode mode) {
        return completedFuture(decideNow(charges, mode));
    }
}
