package dev.sluice.store.algorithm;

import dev.sluice.rules.limit.CounterSpec;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Rewrites a whole {@link SlidingLog}. No decision needs these edits, only the stores around it. */
public final class LogEdits {
    private LogEdits() {}

    /** The log with more entries, which are in time order. Whatever is not later than the horizon is left out. */
    static SlidingLog with(SlidingLog log, List<Entry> added, long horizonMicros) {
        int entry = log.firstAfter(horizonMicros);
        LogBuilder all = new LogBuilder(log.last + 1 - entry + added.size());
        for (Entry extra : added) {
            for (; entry <= log.last && log.time(entry) <= extra.micros(); entry++) {
                all.add(log.time(entry), log.cost(entry));
            }
            all.add(extra.micros(), extra.micros() > horizonMicros ? extra.cost() : 0);
        }
        for (; entry <= log.last; entry++) {
            all.add(log.time(entry), log.cost(entry));
        }
        return all.build();
    }

    /** The log without these entries, which it had earlier. */
    public static SlidingLog without(SlidingLog log, List<Entry> gone) {
        Map<Long, Long> costs = gone.stream().collect(Collectors.toMap(Entry::micros, Entry::cost, Long::sum));
        LogBuilder rest = new LogBuilder(log.last + 1 - log.first);
        for (int entry = log.first; entry <= log.last; entry++) {
            long taken = Math.min(log.cost(entry), costs.getOrDefault(log.time(entry), 0L));
            costs.merge(log.time(entry), -taken, Long::sum);
            rest.add(log.time(entry), log.cost(entry) - taken);
        }
        return rest.build();
    }

    /**
     * The live part of the log, with one entry for each time. If that leaves more than {@code maxEntries}, each window is
     * cut into slices, and the entries of a slice become one at the latest of their times. They then count a little longer,
     * and never for less.
     */
    public static SlidingLog compacted(SlidingLog log, CounterSpec spec, int maxEntries, long nowMicros) {
        SlidingLog exact = merged(log, spec, Long.MAX_VALUE, nowMicros);
        return exact.last < maxEntries
                ? exact
                : merged(
                        exact, spec, Math.max(1, maxEntries / 4 / spec.windows().size()), nowMicros);
    }

    private static SlidingLog merged(SlidingLog log, CounterSpec spec, long slices, long nowMicros) {
        List<Long> windows = spec.windows();
        int entry = log.firstAfter(nowMicros - spec.retentionMicros());
        LogBuilder merged = new LogBuilder(log.last + 1 - entry);
        for (int w = windows.size() - 1; w >= 0; w--) {
            // An entry that has left a shorter window must not move back into it.
            int end = w == 0 ? log.last + 1 : log.firstAfter(nowMicros - windows.get(w - 1));
            long slice = Math.max(1, windows.get(w) / slices);
            for (long cost = 0; entry < end; entry++) {
                cost += log.cost(entry);
                if (entry + 1 == end || log.time(entry) / slice != log.time(entry + 1) / slice) {
                    merged.add(log.time(entry), cost);
                    cost = 0;
                }
            }
        }
        return merged.build();
    }
}
