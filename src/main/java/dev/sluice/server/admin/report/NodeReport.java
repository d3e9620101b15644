package dev.sluice.server.admin.report;

import dev.sluice.engine.Limiter;
import dev.sluice.engine.stats.Outcome;
import dev.sluice.engine.stats.Statistics;
import dev.sluice.node.Engine;
import dev.sluice.rules.file.RulesFile;
import dev.sluice.store.shared.Fleet;
import dev.sluice.support.time.Micros;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BinaryOperator;
import java.util.stream.Stream;

/** Builds this node's activity report. Client names appear only in {@link #mostRefused()}. */
final class NodeReport {
    /** A rule counts as refusing now if it has refused within this time. */
    static final int RECENT_SECONDS = 5;

    private static final int TOP_CLIENTS = 10;

    private final Engine engine;
    private final History history;
    private final String name;
    private final long startedSeconds;

    NodeReport(Engine engine, History history, String name) {
        this.engine = engine;
        this.history = history;
        this.name = name;
        this.startedSeconds = engine.clock().wallMicros() / Micros.SECOND;
    }

    JsonObject figures(int seconds) {
        Limiter limiter = engine.limiter();
        Fleet fleet = engine.fleet();
        RulesFile file = engine.rulesFile();
        List<Map<String, long[]>> past = history.last(seconds);
        return new JsonObject()
                .put("id", fleet == null ? "" : fleet.id())
                .put("startedAt", startedSeconds)
                .put("editFailed", file != null && file.failure() != null)
                .put("name", name)
                .put("region", limiter.options().region())
                .put("counters", engine.memory().counters())
                .put("usedBytes", engine.memory().usedBytes())
                .put("budgetBytes", engine.memory().maxBytes())
                .put("waiting", limiter.waiting())
                .put("failures", limiter.statistics().failures())
                .put(
                        "rules",
                        new JsonArray(busiest()
                                .map(rule -> traffic(rule.getKey(), rule.getValue(), past))
                                .toList()));
    }

    /**
     * Returns the rules that have decided anything, with their totals. Those with recent failures or refusals come
     * first.
     */
    private Stream<Map.Entry<String, long[]>> busiest() {
        long[] none = new long[History.OUTCOMES.size()];
        Map<String, long[]> recent = new HashMap<>();
        history.last(RECENT_SECONDS)
                .forEach(second -> second.forEach((rule, counts) ->
                        recent.merge(rule, counts, BinaryOperator.minBy(History.MOST_TROUBLED_FIRST))));
        return engine.limiter().statistics().byRule().entrySet().stream()
                .map(rule -> Map.entry(rule.getKey(), History.counts(rule.getValue())))
                .filter(rule -> !Arrays.equals(rule.getValue(), none))
                .sorted(Comparator.<Map.Entry<String, long[]>, long[]>comparing(
                                rule -> recent.getOrDefault(rule.getKey(), none), History.MOST_TROUBLED_FIRST)
                        .thenComparing(Map.Entry::getValue, History.MOST_TROUBLED_FIRST))
                .limit(History.MAX_RULES);
    }

    private static JsonObject traffic(String rule, long[] totals, List<Map<String, long[]>> past) {
        JsonObject sums = new JsonObject();
        JsonObject series = new JsonObject();
        for (int i = 0; i < totals.length; i++) {
            int outcome = i;
            String label = History.OUTCOMES.get(i).label();
            List<Long> counts = past.stream()
                    .map(second -> second.containsKey(rule) ? second.get(rule)[outcome] : 0)
                    .dropWhile(count -> count == 0)
                    .toList();
            sums.put(label, totals[i]);
            series.put(label, new JsonArray(counts));
        }
        return new JsonObject().put("name", rule).put("totals", sums).put("series", series);
    }

    /** The counters that were refused most, and those that shadow rules would have refused most. */
    JsonArray mostRefused() {
        return new JsonArray(
                Stream.concat(mostRefused(false), mostRefused(true)).toList());
    }

    private Stream<JsonObject> mostRefused(boolean shadow) {
        Statistics statistics = engine.limiter().statistics();
        return engine.limiter().rules().rules().stream()
                .filter(rule -> rule.spec().shadow() == shadow)
                .flatMap(rule -> Stream.ofNullable(statistics.byRule().get(rule.name()))
                        .filter(stats -> stats.count(shadow ? Outcome.SHADOW_REFUSED : Outcome.REFUSED) > 0)
                        .flatMap(stats -> stats.mostRefused(shadow).top(TOP_CLIENTS).stream())
                        .map(entry -> new JsonObject()
                                .put("rule", rule.name())
                                .put("shadow", shadow)
                                .put("id", entry.key().toString())
                                .put("counter", entry.identity())
                                .put("attributes", statistics.recentAttributes().of(rule.spec(), entry.key()))
                                .put("refused", entry.refusals())))
                .sorted(Comparator.comparingLong(entry -> -entry.getLong("refused")))
                .limit(5L * TOP_CLIENTS);
    }
}
