package dev.sluice.engine;

/**
 * The options with which a caller asks for a decision.
 *
 * @param joinsQueues whether the request may wait in its rules' queues. If not, it is refused while other requests are
 *     waiting ahead of it.
 * @param waitMicros how long the request may wait for any rule, with or without a queue. If it is 0, only the rules'
 *     queues apply.
 */
public record Asking(boolean joinsQueues, long waitMicros, Outcome outcome) {
    public static final Asking AT_ONCE = waiting(0);
    public static final Asking IN_TURN = new Asking(true, 0, Outcome.SEEN);
    public static final Asking AS_GATEWAY = new Asking(true, 0, Outcome.NEVER_TOLD);

    /** How the limiter learns how the request ended. */
    public enum Outcome {
        /** The request ends in this process, so the limiter sees its outcome. */
        SEEN,
        /** The outcome is never reported, so rules that need it or the request's body are skipped. */
        NEVER_TOLD,
        /** The caller gets a permit to report the outcome with, but only if one of the rules settles later. */
        BY_PERMIT_IF_NEEDED,
        BY_PERMIT
    }

    public static Asking waiting(long micros) {
        return new Asking(false, micros, Outcome.SEEN);
    }

    /** Returns the options for a caller in another process, which settles its charges with a permit. */
    public static Asking withPermit(long waitMicros, boolean always) {
        return new Asking(false, waitMicros, always ? Outcome.BY_PERMIT : Outcome.BY_PERMIT_IF_NEEDED);
    }
}
