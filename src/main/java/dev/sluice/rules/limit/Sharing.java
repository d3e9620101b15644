package dev.sluice.rules.limit;

/**
 * How the nodes share one rule's counters.
 *
 * @param overdraft how far below zero a node may go while its lease is being refilled
 * @param regional whether each counter is used by the nodes of one region only
 * @param slots whether the charges are slots of requests in flight, which any node may give back at any moment
 * @param ban whether the counters are those of a ban, whose limits are not divided in an outage
 * @param reported whether the true cost of a charge is reported afterwards
 */
public record Sharing(
        Sync sync,
        long overdraft,
        OnFailure onFailure,
        boolean regional,
        boolean slots,
        boolean ban,
        boolean reported) {
    public static final Sharing DEFAULT = new Sharing(Sync.EXACT, 0, OnFailure.LOCAL, false);

    public Sharing(Sync sync, long overdraft, OnFailure onFailure, boolean regional) {
        this(sync, overdraft, onFailure, regional, false, false, false);
    }

    /** Whether the shared store decides each admission, or lends tokens in batches. */
    public enum Sync {
        EXACT,
        LEASE
    }

    /** What a node does while the shared store is away. */
    public enum OnFailure {
        LOCAL,
        ALLOW,
        DENY
    }
}
