package dev.sluice.algorithm;

import dev.sluice.core.Charge;
import dev.sluice.core.CounterSpec;
import dev.sluice.core.Limit;
import dev.sluice.core.Receipt;
import java.nio.ByteBuffer;
import java.util.ArrayList;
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
    long available(Charge charge, Limit limit, long nowMicros) {
        return limit.count() - used(limit.windowMicros(), nowMicros);
    }

    @Override
    long waitMicros(Charge charge, Limit limit, long cost, long nowMicros) {
        return Limit.periodEnd(limit.windowMicros(), nowMicros) - nowMicros;
    }

    @Override
    CounterState charge(Charge charge, long nowMicros) {
        return plus(charge.spec(), charge.cost(), nowMicros, nowMicros);
    }

    @Override
    CounterState refund(Charge charge, long nowMicros) {
        return plus(charge.spec(), -charge.cost(), nowMicros, nowMicros);
    }

    @Override
    CounterState amend(Receipt receipt, Receipt.Stamp stamp, long change, long nowMicros) {
        CounterSpec spec = receipt.charge().spec();
        boolean counts =
                spec.windows().stream().anyMatch(window -> Limit.periodStart(window, nowMicros) <= stamp.fromMicros());
        return counts ? plus(spec, change, stamp.fromMicros(), nowMicros) : this;
    }

    /** Adds the cost to each window whose current period holds the time of the charge. */
    private FixedWindows plus(CounterSpec spec, long cost, long chargedMicros, long nowMicros) {
        long[] next = new long[spec.windows().size()];
        for (int i = 0; i < next.length; i++) {
            long window = spec.windows().get(i);
            boolean current = Limit.periodStart(window, nowMicros) <= chargedMicros;
            next[i] = Math.max(0, used(window, nowMicros) + (current ? cost : 0));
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

    @Override
    CounterState withUse(Charge charge, long amount, long nowMicros) {
        return new FixedWindows(nowMicros, charge.spec().windows(), new long[] {amount});
    }

    @Override
    void write(StateWriter out, long fromMicros) {
        out.number(atMicros).number(used.length);
        for (int i = 0; i < used.length; i++) {
            out.number(windows.get(i)).number(used[i]);
        }
    }

    @Override
    CounterState read(ByteBuffer in, CounterSpec spec, long nowMicros) {
        long at = Math.min(StateReader.number(in), nowMicros);
        long[] counts = new long[(int) StateReader.number(in)];
        List<Long> read = new ArrayList<>(counts.length);
        for (int i = 0; i < counts.length; i++) {
            read.add(StateReader.number(in));
            counts[i] = StateReader.number(in);
        }
        // Counters share their rule's list where they can, to save memory.
        return new FixedWindows(at, read.equals(spec.windows()) ? spec.windows() : read, counts);
    }
}
