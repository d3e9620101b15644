package dev.sluice.store.lease;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Stamp;

/** What became of a request for leased tokens. */
sealed interface Reservation {
    /**
     * Tokens were set aside.
     *
     * @param stamp the time span in which the store will record them
     */
    record Taken(TokenStock tokens, Stamp stamp) implements Reservation {}

    /** The request was admitted on the overdraft. */
    record Promised(Stamp stamp) implements Reservation {}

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
