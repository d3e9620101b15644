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
    /** Global counters go last, so that a client which its own limit refuses never takes from them at all. */
    Comparator<Participant> GLOBAL_LAST = Comparator.comparing(
            participant -> participant.charges().get(0).key().equals(CounterKey.GLOBAL));

    List<Charge> charges();

    /** Called once. The future fails with {@link StoreUnavailableException} during an outage. */
    CompletableFuture<Decision> decide(Mode mode);

    /** This participant charged the request, and so did all the others. */
    default void commit() {}

    /** This participant charged the request, with this result, but another one did not. */
    CompletableFuture<?> rollBack(Decision result);

    /** Whether asking always costs a round trip, which makes a refusal worth caching. */
    default boolean isRemote() {
        return true;
    }
}
