package dev.sluice.store.memory;

import dev.sluice.algorithm.CounterState;
import dev.sluice.algorithm.SlidingLog;
import dev.sluice.core.Charge;
import dev.sluice.core.Clock;
import dev.sluice.core.CounterSpec;
import dev.sluice.core.Limit;
import java.util.List;
import java.util.concurrent.atomic.AtomicLongFieldUpdater;

/**
 * A plain {@link SlidingLog} that takes charges of 1 in place, by a CAS on one word: its last index and newest time.
 *
 * <p>Publishing a new state stores a young object in an old counter, which costs the garbage collector more than the
 * decision itself. So a log that has room is left open, and any other decision first <em>seals</em> the word, after
 * which the log is an immutable state again.
 */
final class AppendableLog implements Content {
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

    /** The state, opened if another charge like the one that has just read it could go in place. */
    static Content of(CounterState state, Charge charge) {
        return state instanceof SlidingLog log
                        && log.isPlain()
                        && log.last < Math.min(log.times.length, MAX_INDEX)
                        && leavesRoom(charge)
                ? new AppendableLog(log)
                : state;
    }

    /** A log that is full is never left open, so that refusals need not seal it, and write and allocate nothing. */
    private static boolean leavesRoom(Charge charge) {
        for (int i = 0; i < charge.limits().size(); i++) {
            if (charge.remaining(i) == 0) {
                return false;
            }
        }
        return true;
    }

    /** Admits a charge of 1, or leaves the decision to the usual way. */
    boolean admit(Charge charge, Clock clock) {
        while (true) {
            int from = first;
            long seen = tip;
            long nowMicros = clock.nowMicros();
            int last = (int) (seen & MAX_INDEX);
            if (seen < 0 || last >= Math.min(times.length, MAX_INDEX) || nowMicros - originMicros >= MAX_AGE) {
                return false;
            }
            times[last] = newest(seen);
            int live = SlidingLog.firstAfter(
                    times, from, last + 1, nowMicros - charge.spec().retentionMicros());
            if (!SlidingLog.suits(times, live, last) || !readWithOneMore(charge, live, last + 1, nowMicros)) {
                return false;
            }
            if (TIP.compareAndSet(this, seen, ((nowMicros - originMicros) << INDEX_BITS) | (last + 1))) {
                if (live != from) {
                    first = live;
                }
                return true;
            }
            backOff();
        }
    }

    /** Leaves the readings of the log with the present as its entry {@code end}, and says whether room is left. */
    private boolean readWithOneMore(Charge charge, int live, int end, long nowMicros) {
        List<Limit> limits = charge.limits();
        for (int i = 0; i < limits.size(); i++) {
            long horizon = nowMicros - limits.get(i).windowMicros();
            int oldest = SlidingLog.firstAfter(times, live, end, horizon);
            long remaining = limits.get(i).count() - (end + 1 - oldest);
            charge.read(i, remaining, (oldest < end ? times[oldest] : nowMicros) - horizon, 0);
        }
        return leavesRoom(charge);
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
        int from = first;
        long word = TIP.updateAndGet(this, seen -> seen | SEALED);
        return new SlidingLog(times, from, (int) (word & MAX_INDEX), newest(word));
    }

    private long newest(long word) {
        return originMicros + ((word & ~SEALED) >>> INDEX_BITS);
    }
}
