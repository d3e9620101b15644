package dev.sluice.core;

import java.util.List;

/**
 * What a store needs to know of one rule's counters.
 *
 * @param id the rule's name, {@code per} and algorithm: counters live on for as long as it stays the same
 * @param windows every window of the rule, overrides included, shortest first
 * @param shadow whether these counters give way to enforced ones when memory is short
 */
public record CounterSpec(
        String id, Algorithm algorithm, List<Long> windows, long maxCounters, boolean shadow, Sharing sharing) {
    /** How long a charge can matter. */
    public long retentionMicros() {
        return windows.isEmpty() ? 0 : windows.get(windows.size() - 1);
    }
}
