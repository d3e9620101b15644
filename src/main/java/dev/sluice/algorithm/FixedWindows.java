package dev.sluice.algorithm;

import dev.sluice.core.Charge;
import dev.sluice.core.CounterSpec;
import dev.sluice.core.Limit;
import java.util.List;

/**
 * The fixed window: for each window of the rule, the cost charged in the period that holds the latest charge.
 *
 * <p>Every window of the rule is counted, whichever limits the request had, so a client keeps its history when it
 * changes tier. A window that an edit has added starts from the count of the next longer one, else of the longest.
 */
final class FixedWindows extends CounterState {
    static final FixedWindows EMPTY = new FixedWindows(0, List.of(), new long[0]);

    private final long atMicros;
    private final List<Long> windows;
    private final long[] used;

    private FixedWindows(long atMicros, List<Long> windows, long[] used) {
        this.atMicros = atMicros;
        this.windows = windows;
        this.used = used;
    }

    @Override
    long available(CounterSpec spec, Limit limit, long nowMicros) {
        return limit.count() - used(limit.windowMicros(), nowMicros);
    }

    @Override
    long waitMicros(CounterSpec spec, Limit limit, long cost, long nowMicros) {
        return Limit.periodEnd(limit.windowMicros(), nowMicros) - nowMicros;
    }

    @Override
    CounterState charge(Charge charge, long nowMicros) {
        return plus(charge.spec(), charge.cost(), nowMicros);
    }

    @Override
    CounterState refund(Charge charge, long nowMicros) {
        return plus(charge.spec(), -charge.cost(), nowMicros);
    }

    private FixedWindows plus(CounterSpec spec, long cost, long nowMicros) {
        long[] next = new long[spec.windows().size()];
        for (int i = 0; i < next.length; i++) {
            next[i] = Math.max(0, used(spec.windows().get(i), nowMicros) + cost);
        }
        return new FixedWindows(nowMicros, spec.windows(), next);
    }

    private long used(long windowMicros, long nowMicros) {
        if (used.length == 0 || Limit.periodStart(windowMicros, nowMicros) > atMicros) {
            return 0;
        }
        int i = 0;
        while (i < used.length - 1 && windows.get(i) < windowMicros) {
            i++;
        }
        return used[i];
    }

    @Override
    public boolean idle(CounterSpec spec, long nowMicros) {
        for (long window : spec.windows()) {
            if (used(window, nowMicros) > 0) {
                return false;
            }
        }
        return true;
    }

    @Override
    public long bytes() {
        return 32 + bytesOf(used);
    }
}
