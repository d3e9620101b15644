package dev.sluice.engine;

/**
 * How a caller asks for a decision.
 *
 * @param joinsQueues whether the request may wait in the queues of its rules. If not, it is refused while others wait before it.
 * @param waitMicros unless it is 0, the request may wait this long for any rule, with or without a queue
 */
public record Asking(boolean joinsQueues, long waitMicros, Outcome outcome) {
    public static final Asking AT_ONCE = waiting(0);
    public static final Asking IN_TURN = new Asking(true, 0, Outcome.SEEN);
    public static final Asking AS_GATEWAY = new Asking(true, 0, Outcome.NEVER_TOLD);

    /** How the limiter learns how the request ended. */
    public enum Outcome {
        /** The request ends in this process. */
        SEEN,
        /** Rules that need the outcome, or the body, are left out. */
        NEVER_TOLD,
        /** The store keeps the charges open for a permit if one of the rules settles later. */
        BY_PERMIT_IF_NEEDED,
        BY_PERMIT
    }

    public static Asking waiting(long micros) {
        return new Asking(false, micros, Outcome.SEEN);
    }

    /** For a caller that settles from outside this process. */
    public static Asking withPermit(long waitMicros, boolean always) {
        return new Asking(false, waitMicros, always ? Outcome.BY_PERMIT : Outcome.BY_PERMIT_IF_NEEDED);
    }
}
