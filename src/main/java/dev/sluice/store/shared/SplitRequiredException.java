package dev.sluice.store.shared;

/** The store did not run a call, because it cannot decide these counters together just now. It can decide each alone. */
public final class SplitRequiredException extends RuntimeException {
    public SplitRequiredException() {
        super("the counters must be decided one at a time", null, false, false);
    }
}
