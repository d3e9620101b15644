package dev.sluice.engine.decision;

import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * What one counter made of one charge.
 *
 * @param readings one for each limit that was applied. There are none if the rule was left out during an outage.
 * @param stamp where to find the charge again, or null if nothing was charged
 */
public record Receipt(
        Charge charge, List<Reading> readings, @Nullable Stamp stamp) {
    /**
     * When the store recorded a charge, on the store's clock. The two times differ only for a leased token, which is
     * recorded some time after it was spent.
     *
     * @param local whether this node recorded it by itself, because the shared store was unavailable
     */
    public record Stamp(long fromMicros, long untilMicros, boolean local) {
        public static Stamp at(long micros) {
            return new Stamp(micros, micros, false);
        }
    }

    /** How long until the charge fits every limit: 0 if it does, and {@link Micros#NEVER} if it never can. */
    public long waitMicros() {
        long wait = 0;
        for (int i = 0; i < readings.size(); i++) {
            wait = Math.max(wait, readings.get(i).waitMicros());
        }
        return wait;
    }

    /** The receipt as it is once its charge, if there was one, has been taken back. */
    public Receipt takenBack() {
        return stamp == null ? this : reread(reading -> reading.without(charge.cost()));
    }

    /** A receipt for no charge, with each reading changed. */
    public Receipt reread(UnaryOperator<Reading> change) {
        return new Receipt(charge, readings.stream().map(change).toList(), null);
    }
}
