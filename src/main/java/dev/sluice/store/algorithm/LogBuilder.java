package dev.sluice.store.algorithm;

/** Builds a {@link SlidingLog} from entries that come in time order. Entries without cost are left out. */
final class LogBuilder {
    private final long[] times;

    /** The total cost before each entry. */
    private final long[] sums;

    private int size;
    private long total;

    LogBuilder(int capacity) {
        times = new long[capacity];
        sums = new long[capacity];
    }

    void add(long micros, long cost) {
        if (cost > 0) {
            times[size] = micros;
            sums[size++] = total;
            total += cost;
        }
    }

    SlidingLog build() {
        if (size == 0) {
            return new SlidingLog(SlidingLog.NONE, 0, -1, Long.MIN_VALUE);
        } else if (size == 1) {
            return SlidingLog.single(times[0], total);
        }
        int last = size - 1;
        return total == size
                ? new SlidingLog(times, 0, last, times[last])
                : new SlidingLog.Weighted(times, 0, last, times[last], sums, sums[last], total);
    }
}
