package dev.sluice.store.memory;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Reading;
import dev.sluice.engine.decision.Receipt;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Limit;
import dev.sluice.store.algorithm.CounterState;
import dev.sluice.store.algorithm.SlidingLog;
import dev.sluice.support.time.Clock;
import java.util.List;
import java.util.concurrent.atomic.AtomicLongFieldUpdater;
import org.jspecify.annotations.Nullable;

/**
 * A plain {@link SlidingLog} that takes charges of 1 in place, by a CAS on one word: its last index and newest time.
 *
 * <p>Publishing a new state stores a young object in an old counter, which costs the garbage collector more than the
 * decision itself. So a log that has room is left open, and any other decision first <em>seals</em> the word, after
 * which the log is an immutable state again.
 */
final class AppendableLog {
    private static final AtomicLongFieldUpdater<AppendableLog> TIP =
            AtomicLongFieldUpdater.newUpdater(AppendableLog.class, "tip");
    private static final int INDEX_BITS = 22;
    private static final long MAX_INDEX = (1L << INDEX_BITS) - 1;
    private static final long MAX_AGE = 1L << (63 - INDEX_BITS);
    private static final int BACK_OFF_READS = 16;
    private static final long SEALED = Long.MIN_VALUE;

    private final long[] times;
    private final long originMicros;
    private volatile long tip;

    /** A hint: any value that it ever had will do, if it is read before the tip. */
    private volatile int first;

    private AppendableLog(SlidingLog log) {
        times = log.times;
        originMicros = log.newest;
        first = log.first;
        tip = log.last;
    }

    /**
     * The state in appendable form, if another charge like this one could be admitted in place. A full log stays as it
     * is, so that refusals need not seal it and so write nothing.
     */
    static Object of(CounterState state, Receipt receipt) {
        return state instanceof SlidingLog log
                        && log.isPlain()
                        && log.last < Math.min(log.times.length, MAX_INDEX)
                        && leavesRoom(receipt.readings())
                ? new AppendableLog(log)
                : state;
    }

    private static boolean leavesRoom(List<Reading> readings) {
        for (int i = 0; i < readings.size(); i++) {
            if (readings.get(i).available() <= 0) {
                return false;
            }
        }
        return true;
    }

    /** Admits a charge of 1, or returns null to leave the decision to the general path. */
    @Nullable
    Receipt admit(Charge charge, Clock clock) {
        while (true) {
            int from = first;
            long seen = tip;
            long nowMicros = clock.nowMicros();
            int last = (int) (seen & MAX_INDEX);
            if (seen < 0 || last >= Math.min(times.length, MAX_INDEX) || nowMicros - originMicros >= MAX_AGE) {
                return null;
            }
            times[last] = newest(seen);
            int live = SlidingLog.firstAfter(
                    times, from, last + 1, nowMicros - charge.spec().retentionMicros());
            List<Reading> readings = readWithOneMore(charge.limits(), live, last + 1, nowMicros);
            if (!SlidingLog.suits(times, live, last) || !leavesRoom(readings)) {
                return null;
            }
            if (TIP.compareAndSet(this, seen, ((nowMicros - originMicros) << INDEX_BITS) | (last + 1))) {
                if (live != from) {
                    first = live;
                }
                return new Receipt(charge, readings, Receipt.Stamp.at(nowMicros));
            }
            backOff();
        }
    }

    /** The readings that the log would have with the present as its entry {@code end}. */
    private List<Reading> readWithOneMore(List<Limit> limits, int live, int end, long nowMicros) {
        Reading[] readings = new Reading[limits.size()];
        for (int i = 0; i < readings.length; i++) {
            Limit limit = limits.get(i);
            long horizon = nowMicros - limit.windowMicros();
            int oldest = SlidingLog.firstAfter(times, live, end, horizon);
            long reset = (oldest < end ? times[oldest] : nowMicros) - horizon;
            readings[i] = new Reading(limit, limit.count() - (end + 1 - oldest), reset, 0);
        }
        return List.of(readings);
    }

    boolean idle(CounterSpec spec, long nowMicros) {
        return newest(tip) <= nowMicros - spec.retentionMicros();
    }

    /** A few hundred nanoseconds, in which the winner makes several charges without losing the cache line. */
    private static void backOff() {
        for (int i = 0; i < BACK_OFF_READS; i++) {
            var unused = System.nanoTime();
        }
    }

    SlidingLog seal() {
        TIP.updateAndGet(this, seen -> seen | SEALED);
        return snapshot();
    }

    SlidingLog snapshot() {
        int from = first;
        long word = tip;
        return new SlidingLog(times, from, (int) (word & MAX_INDEX), newest(word));
    }

    private long newest(long word) {
        return originMicros + ((word & ~SEALED) >>> INDEX_BITS);
    }
}
