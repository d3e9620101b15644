package dev.sluice.server.admin.report;

import dev.sluice.engine.Limiter;
import dev.sluice.engine.stats.MostRefused;
import dev.sluice.engine.stats.Outcome;
import dev.sluice.engine.stats.RuleStats;
import dev.sluice.node.Engine;
import dev.sluice.rules.Rule;
import dev.sluice.rules.file.RulesFile;
import dev.sluice.store.shared.Fleet;
import dev.sluice.support.time.Micros;
import io.vertx.core.json.JsonObject;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BinaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Builds this node's activity report. Client names appear only in {@link #mostRefused()}. */
final class NodeReport {
    /** A rule counts as refusing now if it has refused within this time. */
    static final int RECENT_SECONDS = 5;

    private static final int TOP_CLIENTS = 10;

    private record Ranked(Rule rule, int rank, MostRefused.Refused entry) {}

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
        return new JsonObject()
                .put("id", fleet == null ? "" : fleet.id())
                .put("startedAt", startedSeconds)
                .put("fileDigest", limiter.rules().digest())
                .put("editFailed", file != null && file.failure() != null)
                .put("name", name)
                .put("region", limiter.options().region())
                .put("counters", engine.memory().counters())
                .put("usedBytes", engine.memory().usedBytes())
                .put("budgetBytes", engine.memory().maxBytes())
                .put("waiting", limiter.waiting())
                .put("failures", limiter.statistics().failures())
                .put("unmatched", limiter.statistics().unmatched())
                .put("remembered", limiter.refusals().sweep())
                .put("rules", busiest(history.last(seconds)));
    }

    /** Describes the rules that have decided anything. Those with recent failures or refusals come first. */
    private List<JsonObject> busiest(List<Map<RuleStats, long[]>> past) {
        Map<RuleStats, long[]> totals = history.totals();
        Map<RuleStats, long[]> recent = new HashMap<>();
        for (Map<RuleStats, long[]> second : history.last(RECENT_SECONDS)) {
            second.forEach(
                    (rule, counts) -> recent.merge(rule, counts, BinaryOperator.minBy(History.MOST_TROUBLED_FIRST)));
        }
        return engine.limiter().statistics().byRule().entrySet().stream()
                .filter(rule -> !Arrays.equals(totals.getOrDefault(rule.getValue(), History.NONE), History.NONE))
                .sorted(Map.Entry.comparingByValue(byTrouble(recent).thenComparing(byTrouble(totals))))
                .limit(History.MAX_RULES)
                .map(rule -> traffic(rule.getValue(), past).put("name", rule.getKey()))
                .toList();
    }

    private static Comparator<RuleStats> byTrouble(Map<RuleStats, long[]> counts) {
        return Comparator.comparing(rule -> counts.getOrDefault(rule, History.NONE), History.MOST_TROUBLED_FIRST);
    }

    private static JsonObject traffic(RuleStats rule, List<Map<RuleStats, long[]>> past) {
        JsonObject totals = new JsonObject();
        JsonObject series = new JsonObject();
        for (Outcome outcome : History.OUTCOMES) {
            List<Long> counts = past.stream()
                    .map(second -> History.count(second.getOrDefault(rule, History.NONE), outcome))
                    .dropWhile(count -> count == 0)
                    .toList();
            totals.put(outcome.label(), rule.count(outcome));
            series.put(outcome.label(), counts);
        }
        return JsonObject.of("digest", Long.toHexString(rule.digest()), "totals", totals, "series", series);
    }

    /**
     * The counters that each rule has refused most, or as a shadow rule would have. The first of every rule come before the second of
     * any, so that a list which is cut short still has something for each rule.
     */
    Stream<JsonObject> mostRefused() {
        Map<String, RuleStats> byRule = engine.limiter().statistics().byRule();
        return engine.limiter().rules().rules().stream()
                .flatMap(rule -> Stream.ofNullable(byRule.get(rule.name()))
                        .filter(stats -> stats.count(Outcome.REFUSED) + stats.count(Outcome.SHADOW_REFUSED) > 0)
                        .map(stats -> stats.mostRefused().top(TOP_CLIENTS))
                        .flatMap(top ->
                                IntStream.range(0, top.size()).mapToObj(rank -> new Ranked(rule, rank, top.get(rank)))))
                .sorted(Comparator.comparingInt(Ranked::rank)
                        .thenComparingLong(ranked -> -ranked.entry().refusals()))
                .map(ranked -> new JsonObject()
                        .put("rule", ranked.rule().name())
                        .put("shadow", ranked.rule().spec().shadow())
                        .put("id", ranked.entry().key().toString())
                        .put("counter", ranked.entry().identity())
                        .put("refused", ranked.entry().refusals()));
    }
}
