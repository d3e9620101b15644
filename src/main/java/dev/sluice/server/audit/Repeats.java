package dev.sluice.server.audit;

import java.util.concurrent.atomic.AtomicLongArray;

/**
 * Counts the requests that each pending line represents. It is a hash table in one flat array, because a map of objects
 * would cost every refusal several memory reads. Each entry, or place, is two longs: the high half of the line's
 * fingerprint, then the top 40 bits of the low half with a 24-bit count.
 *
 * <p>If two threads open the same line at once, or no place is free, the log only gets an extra line. No count is lost.
 */
final class Repeats {
    /** Stands for a line that has no place, and so has a count of 1. */
    static final int NO_PLACE = -1;

    private static final int PLACES = 1 << 16;
    private static final int PROBES = 16;
    private static final long MAX_COUNT = (1 << 24) - 1;
    private static final long FREE = 0;

    private final AtomicLongArray words = new AtomicLongArray(2 * (PLACES + PROBES));

    /**
     * Increments the count of the open line with this fingerprint. Returns false if there is none, or its count is
     * full.
     */
    boolean add(long high, long low) {
        int first = firstSlot(high);
        for (int place = first; place < first + PROBES; place++) {
            while (words.get(2 * place) == high) {
                long word = words.get(2 * place + 1);
                if (word == FREE || (word & ~MAX_COUNT) != (low & ~MAX_COUNT) || (word & MAX_COUNT) == MAX_COUNT) {
                    break;
                } else if (words.compareAndSet(2 * place + 1, word, word + 1)) {
                    return true;
                }
            }
        }
        return false;
    }

    /** Starts a count at 1, and returns its place. */
    int open(long high, long low) {
        int first = firstSlot(high);
        for (int place = first; place < first + PROBES; place++) {
            if (words.compareAndSet(2 * place + 1, FREE, (low & ~MAX_COUNT) + 1)) {
                words.set(2 * place, high);
                return place;
            }
        }
        return NO_PLACE;
    }

    /** Frees the place, and returns its final count. */
    long close(int place) {
        return place == NO_PLACE ? 1 : words.getAndSet(2 * place + 1, FREE) & MAX_COUNT;
    }

    private static int firstSlot(long high) {
        return (int) (high >>> 32) & (PLACES - 1);
    }
}
