package dev.sluice.store.shared;

import dev.sluice.core.Charge;
import dev.sluice.core.Mode;
import dev.sluice.core.Verdict;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Those charges of a decision that one place decides atomically. Used once. */
public interface Participant {
    List<Charge> charges();

    /** Fails if Redis is needed and away. */
    CompletableFuture<Verdict> decide(Mode mode);

    /** This part admitted and charged the request, and so did all the others. */
    default void keep() {}

    /** This part admitted and charged the request, but another did not. */
    CompletableFuture<?> undo();
}
