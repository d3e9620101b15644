package dev.sluice.server.audit;

import java.util.concurrent.atomic.AtomicLongArray;

/**
 * Counts the requests behind each pending line. A map of objects would cost every refusal several reads from memory, so
 * this is one flat array. A slot is two words: half of a line's fingerprint, then most of its other half with the count.
 *
 * <p>If two threads open the same line at once, or no slot is free, that only makes for an extra line. No count is lost.
 */
final class Repeats {
    /** Stands for a line that has no slot, and so has a count of 1. */
    static final int NO_SLOT = -1;

    private static final int SLOTS = 1 << 16;
    private static final int PROBES = 16;
    private static final long MAX_COUNT = (1 << 24) - 1;
    private static final long FREE = 0;

    private final AtomicLongArray words = new AtomicLongArray(2 * (SLOTS + PROBES));

    /** Counts one more request, unless no open line has this fingerprint. */
    boolean add(long high, long low) {
        int first = firstSlot(high);
        for (int slot = first; slot < first + PROBES; slot++) {
            while (words.get(2 * slot) == high) {
                long word = words.get(2 * slot + 1);
                if (word == FREE || (word & ~MAX_COUNT) != (low & ~MAX_COUNT) || (word & MAX_COUNT) == MAX_COUNT) {
                    break;
                } else if (words.compareAndSet(2 * slot + 1, word, word + 1)) {
                    return true;
                }
            }
        }
        return false;
    }

    /** Starts a count at 1, and returns its slot. */
    int open(long high, long low) {
        int first = firstSlot(high);
        for (int slot = first; slot < first + PROBES; slot++) {
            if (words.compareAndSet(2 * slot + 1, FREE, (low & ~MAX_COUNT) + 1)) {
                words.set(2 * slot, high);
                return slot;
            }
        }
        return NO_SLOT;
    }

    /** Frees the slot, and returns its final count. */
    long close(int slot) {
        return slot == NO_SLOT ? 1 : words.getAndSet(2 * slot + 1, FREE) & MAX_COUNT;
    }

    private static int firstSlot(long high) {
        return (int) (high >>> 32) & (SLOTS - 1);
    }
}
