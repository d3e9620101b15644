package dev.sluice.rules.file;

import dev.sluice.support.io.Heap;
import dev.sluice.support.text.BadInputException;

/**
 * Estimates the heap that a rules file needs, and stops its reading before that is too much. The estimate is for the
 * worst moment: the file is being read again, while its previous version is in force and is being shown.
 */
public final class HeapUse {
    private final long maxBytes;
    private long bytes;
    private long peakBytes;

    HeapUse(long maxBytes) {
        this.maxBytes = maxBytes;
    }

    /** The part of the heap that rules and counters share. The rest is for connections and requests. */
    public static long sharedBytes() {
        return Heap.usableBytes() * 2 / 3;
    }

    /** What rules must leave to counters, however few those are. */
    public static long leastForCounters() {
        return Heap.usableBytes() / 64;
    }

    /** The use of a process that has no counters yet. */
    static HeapUse atStartUp() {
        return new HeapUse(sharedBytes() - leastForCounters());
    }

    /** Throws {@link BadInputException} past the limit. */
    void take(long more) {
        bytes += more;
        peakBytes = Math.max(peakBytes, bytes);
        if (bytes > maxBytes) {
            throw new BadInputException(tooLarge());
        }
    }

    void giveBack(long fewer) {
        bytes -= fewer;
    }

    long bytes() {
        return bytes;
    }

    long peakBytes() {
        return peakBytes;
    }

    String tooLarge() {
        return "the rules need more than the " + Math.max(0, maxBytes >> 20)
                + " MB of memory that is free for them; raise -Xmx, or shorten the file";
    }
}
