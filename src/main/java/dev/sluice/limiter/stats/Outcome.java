package dev.sluice.limiter.stats;

/** What became of a request, as one rule saw it. */
public enum Outcome {
    ALLOWED,
    REFUSED,
    /** A shadow rule would have refused a request that was admitted. */
    SHADOW_REFUSED,
    /** The request got 503, because the store had no room for this rule's counter. */
    NO_ROOM
}
