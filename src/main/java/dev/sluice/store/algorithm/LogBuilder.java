package dev.sluice.store.algorithm;

/** Builds a {@link SlidingLog} from entries that come in time order. Entries without cost are left out. */
final class LogBuilder {
    private final long[] times;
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
        return SlidingLog.of(times, sums, size, total);
    }
}
