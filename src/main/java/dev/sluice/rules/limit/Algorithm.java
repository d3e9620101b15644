package dev.sluice.rules.limit;

/** How a counter turns its history into what is left. */
public enum Algorithm {
    SLIDING_WINDOW,
    TOKEN_BUCKET,
    FIXED_WINDOW
}
