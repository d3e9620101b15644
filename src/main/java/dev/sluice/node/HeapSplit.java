package dev.sluice.node;

import dev.sluice.rules.file.HeapUse;
import dev.sluice.store.memory.MemoryStore;
import java.util.logging.Logger;

/**
 * Divides the heap between rules and counters. Memory for the current rules is reserved first, so that a flood of
 * counters cannot block a reload. Edited rules that need more than that may take only what the counters are not using.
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

    /**
     * Reserves heap for the rules. It never reserves less than the initial rules needed, so that a file that was
     * truncated by mistake can be restored.
     */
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
