package dev.sluice.store.fallback;

import dev.sluice.engine.decision.Charge;
import dev.sluice.rules.limit.Algorithm;
import dev.sluice.rules.limit.Mode;
import dev.sluice.store.algorithm.CounterState;
import dev.sluice.store.algorithm.Entry;
import java.util.List;

/**
 * What the shared store last said about one window of a counter, and roughly when that cost was charged. Updating this
 * is the only work that a normal decision does to prepare for an outage. Amounts are in the units of {@link Estimates}.
 */
final class LastReading {
    /** The heap size of one reading, including its slices, its charge, its id and its map entry. */
    static final int BYTES = 320;

    /** The slices per sliding window. A charge in the estimate expires at most one slice late. */
    private static final int SLICES = 16;

    /** The cost of each slice of time, in a ring. Only a sliding window has them, and only their proportions matter. */
    private final float[] slices;

    private final long sliceMicros;
    private Charge charge;
    private long heardMicros;
    private long used;

    /** {@code earlier} has the entries of an estimate that the node made before, if it did. */
    LastReading(Charge charge, List<Entry> earlier, long nowMicros) {
        this.slices = new float[charge.spec().algorithm() == Algorithm.SLIDING_WINDOW ? SLICES + 1 : 1];
        this.sliceMicros = (charge.spec().retentionMicros() + SLICES - 1) / SLICES;
        this.charge = charge.withoutRequest();
        this.heardMicros = nowMicros;
        earlier.forEach(entry ->
                slices[place(Math.min(entry.micros(), nowMicros) / sliceMicros)] += (float) entry.cost());
    }

    /** Notes that this much is in use, of which {@code added} was charged just now. */
    void hear(Charge latest, long told, long added, long nowMicros) {
        long present = nowMicros / sliceMicros;
        for (long slice = Math.max(heardMicros / sliceMicros + 1, present - SLICES); slice <= present; slice++) {
            slices[place(slice)] = 0;
        }
        slices[place(present)] += (float) added;
        charge = charge.hasRuleOf(latest) ? charge : latest.withoutRequest();
        heardMicros = Math.max(heardMicros, nowMicros);
        setUsed(told);
    }

    /** Applies a settlement that changed a charge by this much. */
    void correct(long change) {
        setUsed(Math.max(0, used + change));
    }

    /**
     * Sets the amount in use. An increase goes into the newest slice and a decrease comes out of the oldest, so that
     * the remaining cost never expires early.
     */
    private void setUsed(long amount) {
        used = amount;
        double left = (double) amount;
        long newest = heardMicros / sliceMicros;
        for (int age = 0; age < slices.length; age++) {
            int place = place(newest - age);
            slices[place] = (float) Math.min(slices[place], left);
            left = Math.max(0, left - slices[place]);
        }
        slices[place(newest)] += (float) left;
    }

    private int place(long slice) {
        return Math.floorMod(slice, slices.length);
    }

    /** The local counter that stands for the shared one. */
    Charge charge() {
        return charge;
    }

    /** Returns the local counter's state as of the store's last answer. */
    CounterState estimate(long correctionMicros) {
        CounterState state = CounterState.empty(charge.spec().algorithm()).following(correctionMicros);
        long newest = heardMicros / sliceMicros;
        for (int age = slices.length - 1; age > 0; age--) {
            long cost = (long) slices[place(newest - age)];
            state = cost == 0
                    ? state
                    : state.after(charge.withCost(cost), Mode.FORCE, (newest - age + 1) * sliceMicros - 1);
        }
        return state.using(charge, used, heardMicros);
    }

    /** Whether an empty counter would give the same answers. */
    boolean isStale(long nowMicros, long correctionMicros) {
        return used == 0
                || (nowMicros >= heardMicros + charge.spec().retentionMicros()
                        && estimate(correctionMicros).idle(charge.spec(), nowMicros));
    }
}
