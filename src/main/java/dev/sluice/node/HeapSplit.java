package dev.sluice.node;

import dev.sluice.rules.file.HeapUse;
import dev.sluice.store.memory.MemoryStore;
import java.util.logging.Logger;

/**
 * Divides the heap between rules and counters. The rules in force come first, so that no flood of counters can keep them
 * from being edited. An edit that needs more than they did may take only what the counters are not using.
 */
final class HeapSplit {
    private static final Logger LOG = Logger.getLogger(HeapSplit.class.getName());

    private final MemoryStore memory;
    private final long wantedByCounters;
    private final long sharedBytes;
    private long firstBytes;

    HeapSplit(MemoryStore memory) {
        this.memory = memory;
        this.wantedByCounters = memory.maxBytes();
        this.sharedBytes = Math.max(HeapUse.sharedBytes(), wantedByCounters + HeapUse.leastForCounters());
    }

    long freeForRules() {
        long least = Math.min(wantedByCounters, HeapUse.leastForCounters());
        return sharedBytes - Math.max(least, Math.min(memory.usedBytes(), memory.maxBytes()));
    }

    /** The room for the first rules is never given up, so that a file which was cut by mistake can be put back. */
    void keepForRules(long needed) {
        firstBytes = firstBytes == 0 ? needed : firstBytes;
        long bytes = Math.max(firstBytes, needed);
        long left = Math.min(wantedByCounters, sharedBytes - bytes);
        if (left < wantedByCounters && left >> 20 != memory.maxBytes() >> 20) {
            LOG.warning("The rules need " + (bytes >> 20) + "M of the heap, which leaves counters " + (left >> 20)
                    + "M in place of " + (wantedByCounters >> 20) + "M. To give them more, raise -Xmx");
        }
        memory.setMaxBytes(left);
    }
}
