package dev.sluice.store.algorithm;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Stamp;
import dev.sluice.rules.limit.Algorithm;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.Mode;
import dev.sluice.support.time.Micros;
import java.nio.ByteBuffer;
import java.util.List;

/**
 * One counter's history. It is immutable, except for a {@link Ring} that is not sealed. Each algorithm is a pure function of it and the time.
 *
 * <p>A method that changes the history returns a new object and never an earlier one, because stores compare states by
 * identity.
 */
public abstract sealed class CounterState permits SlidingLog, TokenBuckets, FixedWindows {
    public static CounterState empty(Algorithm algorithm) {
        return switch (algorithm) {
            case SLIDING_WINDOW -> SlidingLog.EMPTY;
            case TOKEN_BUCKET -> TokenBuckets.EMPTY;
            case FIXED_WINDOW -> FixedWindows.EMPTY;
        };
    }

    /** The cost that the limit could admit now. It is negative when the counter is in debt. */
    abstract long available(Charge charge, Limit limit, long nowMicros);

    /** Returns how long until {@code room} is available. It must exceed what is available now, but not the burst. */
    abstract long waitMicros(Charge charge, Limit limit, long room, long nowMicros);

    abstract CounterState charge(Charge charge, long nowMicros);

    abstract CounterState refund(Charge charge, long nowMicros);

    /**
     * Returns the state with an earlier charge reduced by {@code amount}, or {@code this} if that charge has expired.
     */
    abstract CounterState lower(Charge receipt, Stamp stamp, long amount, long nowMicros);

    /**
     * Returns a state in which {@code used} of the charge's single limit is in use. It changes as little as possible,
     * and keeps the cost as recent as possible.
     */
    abstract CounterState withUse(Charge charge, long used, long nowMicros);

    /** Writes the state with wall-clock times. A log writes only its entries from {@code fromMicros} on. */
    abstract void write(StateWriter out, long fromMicros, long correctionMicros);

    /**
     * Reads a state that {@link #write} wrote, which may be a delta on this state. Times after {@code nowMicros} are
     * clamped to it, since the clock may have gone back.
     */
    public abstract CounterState read(ByteBuffer in, CounterSpec spec, long nowMicros);

    /** Returns the state adjusted for this total wall-clock correction, which affects only calendar periods. */
    public CounterState following(long correctionMicros) {
        return this;
    }

    /** How much of the charge's only limit is in use. */
    public final long used(Charge charge, long nowMicros) {
        Limit limit = charge.limits().get(0);
        return limit.burst() - available(charge, limit, nowMicros);
    }

    /**
     * Returns a state in which {@code used} of the charge's single limit is in use, or {@code this} if it already is.
     */
    public final CounterState using(Charge charge, long used, long nowMicros) {
        return used == used(charge, nowMicros) ? this : withUse(charge, Math.max(0, used), nowMicros);
    }

    /** The state with charges that were made earlier, oldest first. */
    public abstract CounterState backfill(Charge charge, List<Entry> entries, long nowMicros);

    /** Returns the time from which an empty state would give the same answers. */
    public abstract long idleMicros(CounterSpec spec);

    public boolean idle(CounterSpec spec, long nowMicros) {
        return idleMicros(spec) <= nowMicros;
    }

    /** Returns the size of this state on the heap. */
    public abstract long bytes();

    public final boolean isChangedBy(Charge charge, Mode mode, long nowMicros) {
        return mode != Mode.PEEK && charge.cost() > 0 && !(mode == Mode.REFUND && idle(charge.spec(), nowMicros));
    }

    /** The state after an admitted request, for which {@link #isChangedBy} is true. */
    public final CounterState after(Charge charge, Mode mode, long nowMicros) {
        return mode == Mode.REFUND ? refund(charge, nowMicros) : charge(charge, nowMicros);
    }

    /**
     * Returns the state with an earlier charge corrected to this cost, or {@code this} if nothing changes. An increase
     * is charged at the current time, so that a request that outlasts its window is still paid for.
     */
    public final CounterState settle(Charge receipt, long cost, long nowMicros) {
        long change = cost - receipt.cost();
        Stamp stamp = receipt.stamp();
        if (stamp == null || change == 0) {
            return this;
        } else if (change > 0) {
            return charge(receipt.withCost(change), nowMicros);
        }
        return idle(receipt.spec(), nowMicros) ? this : lower(receipt, stamp, -change, nowMicros);
    }

    public final boolean fits(Charge charge, long nowMicros) {
        List<Limit> limits = charge.limits();
        for (int i = 0; i < limits.size(); i++) {
            if (available(charge, limits.get(i), nowMicros) < charge.requiredOf(limits.get(i))) {
                return false;
            }
        }
        return true;
    }

    /** Fills in the charge's answer, for a decision that left the counter in this state. */
    public final void answer(Charge charge, Mode mode, boolean refused, long nowMicros) {
        charge.beginAnswer(mode.charges() && !refused ? nowMicros : Charge.NOT_CHARGED);
        for (int i = 0; i < charge.limits().size(); i++) {
            Limit limit = charge.limits().get(i);
            long available = available(charge, limit, nowMicros);
            long more = Math.min(Math.max(available, 0) + 1, limit.burst());
            long reset = available >= more ? 0 : waitMicros(charge, limit, more, nowMicros);
            long required = charge.requiredOf(limit);
            long wait;
            if (!refused || available >= required) {
                wait = 0;
            } else if (required > limit.burst()) {
                wait = Micros.NEVER;
            } else {
                wait = required == more ? reset : waitMicros(charge, limit, required, nowMicros);
            }
            charge.addReading(limit, available, reset, wait);
        }
    }

    public static long bytesOf(long[] array) {
        return 16 + 8L * array.length;
    }
}
