package dev.sluice.store.algorithm;

import dev.sluice.engine.decision.Stamp;
import dev.sluice.rules.limit.CounterSpec;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Rewrites a whole {@link SlidingLog}. No decision needs these edits, only settlements and the stores around it. */
public final class LogEdits {
    /** Correcting an entry that has more than this many newer entries turns the log into a {@link Ledger}. */
    private static final int MAX_REWRITTEN = 64;

    private LogEdits() {}

    /**
     * Takes cost from the oldest entries of the stamp's time span. Taking from an
     * entry that is older than the charge's own is safe, because the newer one then counts in its place. If nothing
     * changes, the result is the same log.
     */
    static SlidingLog lowered(SlidingLog log, CounterSpec spec, Stamp stamp, long amount, long nowMicros) {
        long horizon = nowMicros - spec.retentionMicros();
        if (stamp.fromMicros() <= horizon) {
            return log;
        }
        int live = log.firstAfter(horizon);
        int start = log.firstAfter(stamp.fromMicros() - 1);
        if (log instanceof Ledger || (log.last - start > MAX_REWRITTEN && spec.sliceMicros() == 0)) {
            Ledger ledger = Ledger.of(log, live);
            SlidingLog corrected = ledger.minus(amount, stamp.fromMicros(), stamp.untilMicros());
            return corrected == ledger ? log : corrected;
        }
        int end = log.firstAfter(stamp.untilMicros());
        return start < end ? lightened(log, live, amount, start, end) : log;
    }

    /** The entries from {@code first} on, with this much cost taken from the oldest from {@code start} up to {@code end}. */
    static SlidingLog lightened(SlidingLog log, int first, long cost, int start, int end) {
        LogBuilder lighter = new LogBuilder(log.last + 2 - first);
        long owed = cost;
        for (int entry = first; entry <= log.last; entry++) {
            long taken = entry >= start && entry < end ? Math.min(owed, log.cost(entry)) : 0;
            lighter.add(log.time(entry), log.cost(entry) - taken);
            owed -= taken;
        }
        return lighter.build();
    }

    /** Merges time-ordered entries into the log, and drops every entry at or before the horizon. */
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
     * Returns the unexpired part of the log, with entries of the same time merged. If more than {@code maxEntries}
     * remain, each window is cut into slices, and the entries in a slice are merged at the latest of their times. So a
     * charge may expire a little late, but never early.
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
