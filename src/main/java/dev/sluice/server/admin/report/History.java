package dev.sluice.server.admin.report;

import dev.sluice.engine.stats.Outcome;
import dev.sluice.engine.stats.RuleStats;
import dev.sluice.engine.stats.Statistics;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Each rule's decisions per second on this node, for the last few minutes. */
final class History {
    static final int SECONDS = 300;

    /** Only this many rules are recorded in each second, starting with those that turn requests away. */
    static final int MAX_RULES = 200;

    static final List<Outcome> OUTCOMES = List.of(Outcome.values());

    /** Orders arrays of counts, indexed like {@link #OUTCOMES}, so that those most in need of attention come first. */
    static final Comparator<long[]> MOST_TROUBLED_FIRST = Comparator.<long[]>comparingLong(
                    counts -> -of(counts, Outcome.NO_ROOM) - of(counts, Outcome.FAILED))
            .thenComparingLong(counts -> -of(counts, Outcome.REFUSED))
            .thenComparingLong(counts -> -LongStream.of(counts).sum());

    private final Statistics statistics;
    private Map<String, long[]> totals = Map.of();
    private volatile List<Map<String, long[]>> seconds = List.of();
    private Map<String, RuleStats> sources = Map.of();
    private long ticks;

    History(Statistics statistics) {
        this.statistics = statistics;
    }

    private static long of(long[] counts, Outcome outcome) {
        return counts[OUTCOMES.indexOf(outcome)];
    }

    static long[] counts(RuleStats stats) {
        return OUTCOMES.stream().mapToLong(stats::count).toArray();
    }

    /** To be called once a second, by one thread. */
    void tick() {
        Map<String, RuleStats> current = statistics.byRule();
        forgetThoseStartedAfresh(current);
        Map<String, long[]> now = new HashMap<>();
        Map<String, long[]> changes = new HashMap<>();
        current.forEach((rule, stats) -> {
            long[] counts = counts(stats);
            long[] before = totals.getOrDefault(rule, new long[counts.length]);
            now.put(rule, counts);
            if (!Arrays.equals(counts, before)) {
                changes.put(
                        rule,
                        IntStream.range(0, counts.length)
                                .mapToLong(i -> Math.max(0, counts[i] - before[i]))
                                .toArray());
            }
        });
        totals = now;
        Map<String, long[]> kept = changes.entrySet().stream()
                .sorted(Map.Entry.comparingByValue(MOST_TROUBLED_FIRST))
                .limit(MAX_RULES)
                .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
        seconds = Stream.concat(last(SECONDS - 1).stream(), Stream.of(kept)).toList();
        if (++ticks % SECONDS == 0) {
            statistics.ageMostRefused();
        }
    }

    private void forgetThoseStartedAfresh(Map<String, RuleStats> current) {
        Set<String> stale = sources.keySet().stream()
                .filter(rule -> !Objects.equals(sources.get(rule), current.get(rule)))
                .collect(Collectors.toSet());
        sources = current;
        if (!stale.isEmpty()) {
            UnaryOperator<Map<String, long[]>> without = counts -> counts.entrySet().stream()
                    .filter(rule -> !stale.contains(rule.getKey()))
                    .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
            totals = without.apply(totals);
            seconds = seconds.stream().map(without).toList();
        }
    }

    /** Returns each rule's counts for the last {@code count} seconds, oldest first. */
    List<Map<String, long[]>> last(int count) {
        List<Map<String, long[]>> all = seconds;
        return all.subList(Math.max(0, all.size() - count), all.size());
    }
}
