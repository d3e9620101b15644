package dev.sluice.server.admin.report;

import dev.sluice.engine.stats.Outcome;
import dev.sluice.engine.stats.RuleStats;
import dev.sluice.engine.stats.Statistics;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * Each rule's decisions per second on this node, for the last few minutes. The history is keyed by the rule's
 * {@link RuleStats}, which an edit replaces, so an edited rule starts afresh.
 */
final class History {
    static final int SECONDS = 300;

    /** Only this many rules are recorded in each second, starting with those that turn requests away. */
    static final int MAX_RULES = 200;

    static final List<Outcome> OUTCOMES = List.of(Outcome.values());

    /** The counts of a rule that has decided nothing. */
    static final long[] NONE = new long[OUTCOMES.size()];

    /** Orders arrays of counts, indexed like {@link #OUTCOMES}, so that those most in need of attention come first. */
    static final Comparator<long[]> MOST_TROUBLED_FIRST = Comparator.<long[]>comparingLong(
                    counts -> -count(counts, Outcome.NO_ROOM) - count(counts, Outcome.FAILED))
            .thenComparingLong(counts -> -count(counts, Outcome.REFUSED))
            .thenComparingLong(counts -> -LongStream.of(counts).sum());

    private final Statistics statistics;
    private Map<RuleStats, long[]> previous = Map.of();
    private volatile List<Map<RuleStats, long[]>> seconds = List.of();
    private long ticks;

    History(Statistics statistics) {
        this.statistics = statistics;
    }

    static long count(long[] counts, Outcome outcome) {
        return counts[OUTCOMES.indexOf(outcome)];
    }

    /** Returns the present totals of each rule in force. */
    Map<RuleStats, long[]> totals() {
        Map<RuleStats, long[]> totals = new HashMap<>();
        for (RuleStats stats : statistics.byRule().values()) {
            totals.put(stats, OUTCOMES.stream().mapToLong(stats::count).toArray());
        }
        return totals;
    }

    /** To be called once a second, by one thread. */
    void tick() {
        Map<RuleStats, long[]> totals = totals();
        if (!totals.keySet().containsAll(previous.keySet())) {
            // The statistics of an edited or removed rule hold its most refused clients, so they must not linger.
            seconds.forEach(second -> second.keySet().retainAll(totals.keySet()));
        }
        Map<RuleStats, long[]> kept = totals.entrySet().stream()
                .map(rule -> Map.entry(rule.getKey(), growth(rule.getKey(), rule.getValue())))
                .filter(rule -> !Arrays.equals(rule.getValue(), NONE))
                .sorted(Map.Entry.comparingByValue(MOST_TROUBLED_FIRST))
                .limit(MAX_RULES)
                .collect(Collectors.toConcurrentMap(Map.Entry::getKey, Map.Entry::getValue));
        previous = totals;
        seconds = Stream.concat(last(SECONDS - 1).stream(), Stream.of(kept)).toList();
        if (++ticks % SECONDS == 0) {
            statistics.ageMostRefused();
        }
    }

    private long[] growth(RuleStats rule, long[] now) {
        long[] before = previous.getOrDefault(rule, NONE);
        return IntStream.range(0, now.length).mapToLong(i -> now[i] - before[i]).toArray();
    }

    /** Returns each rule's counts for the last {@code count} seconds, oldest first. */
    List<Map<RuleStats, long[]>> last(int count) {
        List<Map<RuleStats, long[]>> all = seconds;
        return all.subList(Math.max(0, all.size() - count), all.size());
    }
}
