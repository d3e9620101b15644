package dev.sluice.store.memory;

import dev.sluice.core.Charge;
import dev.sluice.core.Family;
import dev.sluice.core.Limit;
import java.util.List;

/**
 * The fixed window: for each window of the rule, the cost charged in the period that holds the latest charge.
 *
 * <p>Every window of the rule is counted, whichever limits the request had, so a client keeps its history when it
 * changes tier. A window that an edit has added starts from the count of the next longer one, else of the longest.
 */
final class Periods extends State {
    static final Periods EMPTY = new Periods(0, List.of(), new long[0]);

    private final long atMicros;
    private final List<Long> windows;
    private final long[] used;

    private Periods(long atMicros, List<Long> windows, long[] used) {
        this.atMicros = atMicros;
        this.windows = windows;
        this.used = used;
    }

    @Override
    long available(Family family, Limit limit, long nowMicros) {
        return limit.count() - used(limit.windowMicros(), nowMicros);
    }

    @Override
    long waitMicros(Family family, Limit limit, long cost, long nowMicros) {
        return Limit.periodEnd(limit.windowMicros(), nowMicros) - nowMicros;
    }

    @Override
    State charge(Charge charge, long nowMicros) {
        return plus(charge.family(), charge.cost(), nowMicros);
    }

    @Override
    State refund(Charge charge, long nowMicros) {
        return plus(charge.family(), -charge.cost(), nowMicros);
    }

    private Periods plus(Family family, long cost, long nowMicros) {
        long[] next = new long[family.windows().size()];
        for (int i = 0; i < next.length; i++) {
            next[i] = Math.max(0, used(family.windows().get(i), nowMicros) + cost);
        }
        return new Periods(nowMicros, family.windows(), next);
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
    boolean idle(Family family, long nowMicros) {
        for (long window : family.windows()) {
            if (used(window, nowMicros) > 0) {
                return false;
            }
        }
        return true;
    }

    @Override
    long bytes() {
        return 32 + bytesOf(used);
    }
}
