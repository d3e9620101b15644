package dev.sluice.algorithm;

import dev.sluice.core.Algorithm;
import dev.sluice.core.Charge;
import dev.sluice.core.CounterSpec;
import dev.sluice.core.Limit;
import dev.sluice.core.Micros;
import dev.sluice.core.Mode;
import dev.sluice.store.memory.Content;
import java.util.List;

/**
 * One counter's history, immutable. Each algorithm is a pure function of this and the time.
 *
 * <p>{@link #charge} and {@link #refund} never return an older state, which is what keeps {@link Commit} free of ABA.
 */
public abstract sealed class CounterState implements Content permits SlidingLog, TokenBuckets, FixedWindows {
    public static CounterState empty(Algorithm algorithm) {
        return switch (algorithm) {
            case SLIDING_WINDOW -> SlidingLog.EMPTY;
            case TOKEN_BUCKET -> TokenBuckets.EMPTY;
            case FIXED_WINDOW -> FixedWindows.EMPTY;
        };
    }

    /** The cost that the limit could admit now; below zero when in debt. */
    abstract long available(CounterSpec spec, Limit limit, long nowMicros);

    /** How long until the cost fits, given that it does not now but is within the limit's burst. */
    abstract long waitMicros(CounterSpec spec, Limit limit, long cost, long nowMicros);

    abstract CounterState charge(Charge charge, long nowMicros);

    abstract CounterState refund(Charge charge, long nowMicros);

    public final boolean isChangedBy(Charge charge, Mode mode, long nowMicros) {
        return mode != Mode.PEEK && charge.cost() > 0 && !(mode == Mode.REFUND && idle(charge.spec(), nowMicros));
    }

    public final CounterState after(Charge charge, Mode mode, long nowMicros) {
        return mode == Mode.REFUND ? refund(charge, nowMicros) : charge(charge, nowMicros);
    }

    /** Whether an empty state would give the same answers from now on. */
    public abstract boolean idle(CounterSpec spec, long nowMicros);

    /** The heap that this state holds. */
    public abstract long bytes();

    /**
     * Leaves this state's readings in the charge. If {@code judging}, they say whether its cost fits, as does the
     * result.
     */
    public final boolean read(Charge charge, boolean judging, long nowMicros) {
        boolean fits = true;
        CounterSpec spec = charge.spec();
        List<Limit> limits = charge.limits();
        long cost = charge.cost();
        for (int i = 0; i < limits.size(); i++) {
            Limit limit = limits.get(i);
            long available = available(spec, limit, nowMicros);
            long more = Math.min(Math.max(available, 0) + 1, limit.burst());
            long reset = available >= more ? 0 : waitMicros(spec, limit, more, nowMicros);
            long wait;
            if (!judging || available >= cost) {
                wait = 0;
            } else if (cost > limit.burst()) {
                wait = Micros.NEVER;
            } else {
                wait = cost == more ? reset : waitMicros(spec, limit, cost, nowMicros);
            }
            charge.read(i, available, reset, wait);
            fits &= wait == 0;
        }
        return fits;
    }

    static long bytesOf(long[] array) {
        return 16 + 8L * array.length;
    }
}
