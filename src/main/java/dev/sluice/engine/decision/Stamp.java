package dev.sluice.engine.decision;

/**
 * When a store recorded a charge, on that store's clock. The two times form a range if the exact moment is unknown, as
 * it is for a leased token.
 *
 * @param local whether this node recorded the charge locally, because the shared store was unavailable
 */
public record Stamp(long fromMicros, long untilMicros, boolean local) {
    public static Stamp at(long micros) {
        return new Stamp(micros, micros, false);
    }
}
