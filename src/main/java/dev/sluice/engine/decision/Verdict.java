package dev.sluice.engine.decision;

/** What became of a request. */
public enum Verdict {
    ADMITTED,
    /** Over a limit. */
    REFUSED,
    /** The request needs more memory than is left. */
    FULL,
    /** The store is away, and a rule says not to go on without it. */
    UNAVAILABLE,
    /** The request would wait, but the node is shutting down. */
    DRAINING
}
