package dev.sluice.store.lease;

import dev.sluice.engine.decision.Receipt;

/** What became of a request for leased tokens. */
sealed interface Reservation {
    /**
     * Tokens were set aside.
     *
     * @param stamp the time span in which the store will record them
     */
    record Taken(TokenStock tokens, Receipt.Stamp stamp) implements Reservation {}

    /** The request was admitted on the overdraft. */
    record Promised(Receipt.Stamp stamp) implements Reservation {}

    enum Declined implements Reservation {
        /** The store has no more tokens for now. */
        REFUSED,
        /** The lease cannot say, so the store must decide. */
        UNDECIDED
    }

    /** The store gave its verdict and its wait for one cost, and they hold for no other. */
    static Reservation refusal(Receipt asked, long cost) {
        return cost == asked.charge().cost() ? Declined.REFUSED : Declined.UNDECIDED;
    }
}
