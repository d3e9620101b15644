package dev.sluice.engine.decision;

/** What became of a request. */
public enum Verdict {
    ADMITTED,
    /** Over a limit. */
    REFUSED,
    /** The request needs more memory than is left. */
    FULL,
    /** The shared store is unavailable, and the request's rules do not let this node admit it alone. */
    UNAVAILABLE,
    /** The request would wait, but the node is shutting down. */
    DRAINING
}
