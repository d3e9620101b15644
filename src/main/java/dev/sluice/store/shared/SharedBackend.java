package dev.sluice.store.shared;

import java.util.List;
import java.util.concurrent.CompletableFuture;

/** One kind of shared store, such as Redis. A {@link Fleet} adds everything that does not depend on the kind. */
public interface SharedBackend {
    /** Connects. The future completes once the first try has ended, whether or not it succeeded. */
    CompletableFuture<?> start();

    /** Gives back whatever this node has borrowed, and disconnects. */
    CompletableFuture<?> stop();

    SharedCounters counters();

    SharedValues values();

    /** Records that this node is alive for the next few seconds, and returns every node that is. */
    CompletableFuture<List<Member>> announce(Member self, int aliveSeconds);

    /** Whether the store can lend tokens, as a rule with {@code sync: lease} needs. */
    boolean lends();

    StoreHealth health();

    /** The kind of store and its configured addresses, without credentials. */
    String description();
}
