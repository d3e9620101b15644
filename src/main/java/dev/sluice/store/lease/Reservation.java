package dev.sluice.store.lease;

import dev.sluice.core.Charge;

/** What became of a request for leased tokens. */
sealed interface Reservation {
    /** Tokens were set aside. */
    record Taken(TokenStock tokens) implements Reservation {}

    enum Other implements Reservation {
        /** Admitted on the overdraft. */
        PROMISED,
        /** Redis has no more for now. */
        REFUSED,
        /** The lease cannot say: ask Redis. */
        UNDECIDED
    }

    /** Redis gave its verdict and its wait for one cost, and they hold for no other. */
    static Reservation refusal(Charge readings, long cost) {
        return cost == readings.cost() ? Other.REFUSED : Other.UNDECIDED;
    }
}
