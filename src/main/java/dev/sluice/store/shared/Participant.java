package dev.sluice.store.shared;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.Mode;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** The charges of a {@link Transaction} that one place decides atomically, such as a Cluster slot or a lease. */
public interface Participant {
    /** Orders global counters last, so that a request that the client's own limit refuses never charges them. */
    Comparator<Participant> GLOBAL_LAST = Comparator.comparing(
            participant -> participant.charges().get(0).key().equals(CounterKey.GLOBAL));

    List<Charge> charges();

    /** Called once. The future fails with {@link StoreUnavailableException} during an outage. */
    CompletableFuture<Decision> decide(Mode mode);

    /** Called when this participant and all the others have charged the request. */
    default void commit() {}

    /** Undoes the charges in {@code result}, because another participant refused the request or failed. */
    CompletableFuture<?> rollBack(Decision result);

    /** Whether asking always costs a round trip, which makes a refusal worth caching. */
    default boolean isRemote() {
        return true;
    }
}
