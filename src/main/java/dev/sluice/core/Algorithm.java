package dev.sluice.core;

/** How a counter turns its history into what is left. */
public enum Algorithm {
    SLIDING_WINDOW,
    TOKEN_BUCKET,
    FIXED_WINDOW
}
