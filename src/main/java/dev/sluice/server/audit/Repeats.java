package dev.sluice.server.audit;

import java.util.concurrent.atomic.AtomicLongArray;

/**
 * Counts the requests behind each pending line. A map of objects would cost every refusal several reads from memory, so
 * this is one flat array. A place is two words: half of a line's fingerprint, then most of its other half with the count.
 *
 * <p>If two threads open the same line at once, or no place is free, that only makes for an extra line. No count is lost.
 */
final class Repeats {
    /** Stands for a line that has no place, and so has a count of 1. */
    static final int NO_PLACE = -1;

    private static final int PLACES = 1 << 16;
    private static final int PROBES = 16;
    private static final long MAX_COUNT = (1 << 24) - 1;
    private static final long FREE = 0;

    private final AtomicLongArray words = new AtomicLongArray(2 * (PLACES + PROBES));

    /** Counts one more request, unless no open line has this fingerprint. */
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
