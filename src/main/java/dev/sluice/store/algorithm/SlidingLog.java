package dev.sluice.store.algorithm;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Stamp;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Limit;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.IntStream;

/**
 * The sliding window: the time of every charge that is still remembered, oldest first.
 *
 * <p>Under 3 in 10 s, a log of 1000, 1005 and 1009 has nothing left at 1009, and the wait is 1 s, until 1000 leaves.
 * One log serves every window of a rule.
 *
 * <p>Successive states share one append-only array. Entries run from {@code first} to {@code last}, and the last one is
 * held in {@code newest}, not in the array. To append, a thread stores that <em>previous</em> newest time in the array
 * and publishes a longer state. Racing threads all store the same value in the same place, so the losers do no harm.
 * When the array is full its live part is copied to a new one, which is also how a log shrinks.
 */
public sealed class SlidingLog extends CounterState permits SlidingLog.Weighted, Ledger, Ring {
    static final long[] NONE = {};

    /** A log that rounds its times to slices keeps them exact until it has this many entries. */
    private static final int EXACT_ENTRIES = 64;

    static final SlidingLog EMPTY = new SlidingLog(NONE, 0, -1, Long.MIN_VALUE);

    // Only a Ring ever changes these.
    long[] times;
    int first;
    int last;
    long newest;

    /** Caches the first entry's time, so that most refusals need not read the array. */
    long oldest;

    SlidingLog(long[] times, int first, int last, long newest) {
        this(times, first, last, newest, first < last ? times[first] : newest);
    }

    SlidingLog(long[] times, int first, int last, long newest, long oldest) {
        this.times = times;
        this.first = first;
        this.last = last;
        this.newest = newest;
        this.oldest = oldest;
    }

    /** The running sum of costs before an entry; the total for {@code last + 1}. Only differences mean anything. */
    long sumBefore(int entry) {
        return entry;
    }

    /** The same log with one more entry. There must be room in the array. */
    SlidingLog append(int from, long cost, long nowMicros) {
        times[last] = newest;
        return new SlidingLog(times, from, last + 1, nowMicros);
    }

    /** Whether every entry costs 1. */
    final boolean isPlain() {
        return !(this instanceof Weighted || this instanceof Ledger);
    }

    @Override
    final long available(Charge charge, Limit limit, long nowMicros) {
        return limit.count() - costFrom(firstAfter(nowMicros - limit.windowMicros()));
    }

    @Override
    final long waitMicros(Charge charge, Limit limit, long cost, long nowMicros) {
        return time(oldestThatMayStay(limit.count() - cost) - 1) + limit.windowMicros() - nowMicros;
    }

    @Override
    final CounterState charge(Charge charge, long nowMicros) {
        int from = firstAfter(nowMicros - charge.plan().retentionMicros());
        long slice = charge.spec().sliceMicros();
        if (slice == 0) {
            return add(from, charge.cost(), nowMicros);
        }
        long micros =
                Math.max(newest, last - from < EXACT_ENTRIES ? nowMicros : nowMicros - nowMicros % slice + slice - 1);
        return micros == newest ? plusAtNewest(from, charge.cost()) : add(from, charge.cost(), micros);
    }

    /** Adds cost to the newest entry. Its time stays the same, so threads that race still store the same values. */
    SlidingLog plusAtNewest(int from, long cost) {
        return copy(from, last, -cost, capacityFor(last + 1 - from), true);
    }

    SlidingLog add(int from, long cost, long nowMicros) {
        if (from > last) {
            return single(nowMicros, cost);
        }
        return (cost == 1 || !isPlain()) && suits(times, from, last)
                ? append(from, cost, nowMicros)
                : copy(from, last, 0, capacityFor(last + 1 - from), cost != 1).append(0, cost, nowMicros);
    }

    /** Whether the array can be kept for another entry: it has room, and is not far larger than the log needs. */
    static boolean suits(long[] times, int first, int last) {
        return last < times.length && times.length <= 4L * (last + 1 - first) + 16;
    }

    /**
     * Returns a capacity with enough headroom that copying costs an amortized few words per charge, while a full log
     * takes under 12 bytes per entry.
     */
    static int capacityFor(int live) {
        return live + Math.max(live / 4 + 1, live < 4 ? 0 : Math.min(2 * live, 32));
    }

    @Override
    final CounterState refund(Charge charge, long nowMicros) {
        int from = firstAfter(nowMicros - charge.plan().retentionMicros());
        if (costFrom(from) <= charge.cost()) {
            return new SlidingLog(NONE, 0, -1, Long.MIN_VALUE);
        }
        int gone = oldestThatMayStay(charge.cost());
        // Always copy, because a stalled thread may still write to an array element that the shorter log would reuse.
        return copy(from, gone - 1, charge.cost() - costFrom(gone), gone - 1 - from, false);
    }

    @Override
    final CounterState lower(Charge receipt, Stamp stamp, long amount, long nowMicros) {
        return LogEdits.lowered(this, receipt.spec(), stamp, amount, nowMicros);
    }

    /**
     * An increase is charged now and a decrease comes out of the oldest entries, so the remaining cost never expires
     * early.
     */
    @Override
    final CounterState withUse(Charge charge, long used, long nowMicros) {
        int live = firstAfter(nowMicros - charge.plan().retentionMicros());
        long surplus = costFrom(live) - used;
        return surplus < 0
                ? charge(charge.withCost(-surplus), nowMicros)
                : LogEdits.lightened(this, live, surplus, live, last + 1);
    }

    /** The cost that still counts within the stamp's time span. */
    public final long costWithin(Stamp stamp, CounterSpec spec, long nowMicros) {
        int from = firstAfter(Math.max(stamp.fromMicros() - 1, nowMicros - spec.retentionMicros()));
        return Math.max(0, costFrom(from) - costFrom(firstAfter(stamp.untilMicros())));
    }

    /** The entries that still count, oldest first. */
    public final List<Entry> entries(CounterSpec spec, long nowMicros) {
        return IntStream.rangeClosed(firstAfter(nowMicros - spec.retentionMicros()), last)
                .mapToObj(entry -> new Entry(time(entry), cost(entry)))
                .toList();
    }

    @Override
    final void write(StateWriter out, long fromMicros, long correctionMicros) {
        LogRecords.write(this, out, fromMicros, correctionMicros);
    }

    @Override
    public final CounterState read(ByteBuffer in, CounterSpec spec, long nowMicros) {
        return LogRecords.read(this, in, spec, nowMicros);
    }

    final long cost(int entry) {
        return sumBefore(entry + 1) - sumBefore(entry);
    }

    static SlidingLog single(long micros, long cost) {
        return cost == 1 ? new SlidingLog(NONE, 0, 0, micros) : new Weighted(NONE, 0, 0, micros, NONE, 0, cost);
    }

    /** Copies entries {@code from} to {@code to} into new arrays, reducing the last one's cost by {@code discount}. */
    final SlidingLog copy(int from, int to, long discount, int capacity, boolean weighted) {
        int stored = to - from;
        long[] copied = new long[capacity];
        for (int i = 0; i < stored; i++) {
            copied[i] = time(from + i);
        }
        long total = sumBefore(to + 1) - discount;
        if (!weighted && (total - sumBefore(from) == stored + 1)) {
            return new SlidingLog(copied, 0, stored, time(to));
        }
        long[] sums = new long[capacity];
        for (int i = 0; i < stored; i++) {
            sums[i] = sumBefore(from + i);
        }
        return new Weighted(copied, 0, stored, time(to), sums, sumBefore(to), total);
    }

    @Override
    public final CounterState backfill(Charge charge, List<Entry> entries, long nowMicros) {
        return LogEdits.with(this, entries, nowMicros - charge.plan().retentionMicros());
    }

    @Override
    public final long idleMicros(CounterSpec spec) {
        return newest + spec.retentionMicros();
    }

    @Override
    public long bytes() {
        return 40 + bytesOf(times);
    }

    long time(int entry) {
        return entry == first ? oldest : entry == last ? newest : times[entry];
    }

    private long costFrom(int entry) {
        return sumBefore(last + 1) - sumBefore(entry);
    }

    /** The oldest entry later than the instant. */
    int firstAfter(long micros) {
        return newest <= micros ? last + 1 : oldest > micros ? first : search(first, micros);
    }

    /**
     * Returns the oldest entry from {@code low} on that is later than {@code micros}, or else the newest. It uses
     * exponential search, because in a busy log the answer is near the oldest entry.
     */
    final int search(int low, long micros) {
        int high = low;
        for (int step = 1; high < last && time(high) <= micros; step *= 2) {
            low = high + 1;
            high = (int) Math.min((long) high + step, last);
        }
        while (low < high) {
            int middle = (low + high) >>> 1;
            if (time(middle) <= micros) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        return low;
    }

    /** Returns the start of the longest suffix whose total is at most {@code cost}. The whole log must total more. */
    private int oldestThatMayStay(long cost) {
        if (isPlain()) {
            return (int) (last + 1 - cost);
        }
        long total = sumBefore(last + 1);
        int low = first;
        int high = last + 1;
        while (low < high) {
            int middle = (low + high) >>> 1;
            if (total - sumBefore(middle) > cost) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        return low;
    }

    /** A log in which some cost is not 1. It keeps running sums in a parallel array, appended to like the times. */
    static final class Weighted extends SlidingLog {
        private final long[] sums;
        private final long beforeNewest;
        private final long total;

        Weighted(long[] times, int first, int last, long newest, long[] sums, long beforeNewest, long total) {
            super(times, first, last, newest);
            this.sums = sums;
            this.beforeNewest = beforeNewest;
            this.total = total;
        }

        @Override
        long sumBefore(int entry) {
            return entry < last ? sums[entry] : entry == last ? beforeNewest : total;
        }

        @Override
        SlidingLog append(int from, long cost, long nowMicros) {
            times[last] = newest;
            sums[last] = beforeNewest;
            return new Weighted(times, from, last + 1, nowMicros, sums, total, total + cost);
        }

        @Override
        SlidingLog plusAtNewest(int from, long cost) {
            return new Weighted(times, from, last, newest, sums, beforeNewest, total + cost);
        }

        @Override
        public long bytes() {
            return 64 + 2 * bytesOf(times);
        }
    }
}
