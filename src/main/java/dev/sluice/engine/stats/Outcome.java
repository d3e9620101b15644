package dev.sluice.engine.stats;

import java.util.Locale;

/** What became of a request, as one rule saw it. */
public enum Outcome {
    ALLOWED,
    REFUSED,
    /** A shadow rule would have refused a request that was admitted. */
    SHADOW_REFUSED,
    /** The request got 503, because the store had no room for this rule's counter. */
    NO_ROOM,
    /** The request got 503, because the store was unavailable or the node was shutting down. */
    FAILED;

    private final String label = name().toLowerCase(Locale.ROOT);

    /** The name in metrics and in the decision log. */
    public String label() {
        return label;
    }
}
