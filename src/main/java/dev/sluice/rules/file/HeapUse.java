package dev.sluice.rules.file;

import dev.sluice.rules.file.yaml.HeapBudget;
import dev.sluice.support.io.Heap;

/** How much of the heap rules may take. */
public final class HeapUse {
    private HeapUse() {}

    /** The part of the heap that rules and counters share. The rest is for connections and requests. */
    public static long sharedBytes() {
        return Heap.usableBytes() * 2 / 3;
    }

    /** What rules must leave to counters, however few those are. */
    public static long leastForCounters() {
        return Heap.usableBytes() / 64;
    }

    /** The budget in a process that has no counters yet. */
    static HeapBudget atStartUp() {
        return new HeapBudget(sharedBytes() - leastForCounters());
    }
}
