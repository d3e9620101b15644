package dev.sluice.rules.limit;

/** What a decision does to its counters. */
public enum Mode {
    /** Charges all the counters if the cost fits them all, else none. */
    CONSUME,
    /** Says whether the cost would fit, and charges nothing. */
    PEEK,
    /** Charges the cost even past the limit. */
    FORCE,
    /** Takes back the newest charges, up to the cost. */
    REFUND;

    /** Whether an admitted request is charged in this mode. */
    public boolean charges() {
        return this == CONSUME || this == FORCE;
    }

    /** Whether this mode asks if the cost fits, and so can be refused. */
    public boolean canRefuse() {
        return this == CONSUME || this == PEEK;
    }
}
