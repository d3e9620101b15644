package dev.sluice.store.redis;

import dev.sluice.core.Charge;

/** What became of a request for leased tokens. */
sealed interface Hold {
    /** Tokens were set aside. */
    record Taken(Tokens tokens) implements Hold {}

    enum Other implements Hold {
        /** Admitted on the overdraft. */
        PROMISED,
        /** Redis has no more for now. */
        REFUSED,
        /** The lease cannot say: ask Redis. */
        UNDECIDED
    }

    /** Redis gave its verdict and its wait for one cost, and they hold for no other. */
    static Hold refusal(Charge readings, long cost) {
        return cost == readings.cost() ? Other.REFUSED : Other.UNDECIDED;
    }
}
