package dev.sluice.engine.decision;

import dev.sluice.support.time.Micros;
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
    /** A slot can come free at any moment, so this is how soon it is worth asking again. */
    private static final long SLOT_RETRY_MICROS = 50 * Micros.MILLI;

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

    /** The reading of the limit that refuses for longest, or else is closest to refusing. There must be one. */
    public Reading tightest() {
        Reading tightest = readings.get(0);
        for (int i = 1; i < readings.size(); i++) {
            tightest = isTighter(readings.get(i), this, tightest) ? readings.get(i) : tightest;
        }
        return tightest;
    }

    boolean isTighterThan(Receipt other) {
        return isTighter(tightest(), other, other.tightest());
    }

    private boolean isTighter(Reading own, Receipt other, Reading theirs) {
        long left = own.remaining() / Math.max(1, charge.cost());
        long theirsLeft = theirs.remaining() / Math.max(1, other.charge.cost());
        if (own.waitMicros() != theirs.waitMicros()) {
            return own.waitMicros() > theirs.waitMicros();
        }
        return left != theirsLeft ? left < theirsLeft : own.resetMicros() > theirs.resetMicros();
    }

    Receipt withSlotWaits() {
        return !charge.isSlot()
                ? this
                : new Receipt(
                        charge,
                        readings.stream()
                                .map(reading -> new Reading(
                                        reading.limit(),
                                        reading.available(),
                                        Math.min(reading.resetMicros(), SLOT_RETRY_MICROS),
                                        reading.waitMicros() == Micros.NEVER
                                                ? Micros.NEVER
                                                : Math.min(reading.waitMicros(), SLOT_RETRY_MICROS)))
                                .toList(),
                        stamp);
    }

    public Receipt withCharge(Charge other) {
        return new Receipt(other, readings, stamp);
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
