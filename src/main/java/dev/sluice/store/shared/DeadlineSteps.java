package dev.sluice.store.shared;

/** The deadline of a call to the store is counted in steps, so that a pause of this node can use up only one of them. */
public final class DeadlineSteps {
    public static final int COUNT = 4;

    private DeadlineSteps() {}

    /** The length of one step. */
    public static long millis(long timeoutMillis) {
        return Math.max(1, timeoutMillis / COUNT);
    }
}
