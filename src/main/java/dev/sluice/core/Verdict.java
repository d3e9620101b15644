package dev.sluice.core;

/** A store's answer. */
public enum Verdict {
    ADMITTED,
    /** Over a limit. */
    REFUSED,
    /** The request needs more memory than is left. */
    FULL,
    /** The store is away, and a rule says not to go on without it. */
    UNAVAILABLE
}
