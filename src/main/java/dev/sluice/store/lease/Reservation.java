package dev.sluice.store.lease;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Stamp;

/** What became of a request for leased tokens. */
sealed interface Reservation {
    /** Where a cost was set aside: in the lease's tokens, or on its overdraft. */
    interface Source {
        /** Spends the cost if its request was admitted, and otherwise releases it. */
        void end(long cost, boolean admitted);
    }

    /** The cost was set aside. The stamp is the time span in which the store will record it. */
    record Taken(Source source, Stamp stamp) implements Reservation {}

    enum Declined implements Reservation {
        /** The store has no more tokens for now. */
        REFUSED,
        /** The lease cannot say, so the store must decide. */
        UNDECIDED
    }

    /**
     * Returns a refusal only for the cost that the store was asked about, because its verdict and wait hold for no
     * other cost.
     */
    static Reservation refusal(Charge asked, long cost) {
        return cost == asked.cost() ? Declined.REFUSED : Declined.UNDECIDED;
    }
}
