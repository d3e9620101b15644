package dev.sluice.admin;

import dev.sluice.core.Micros;
import dev.sluice.decision.Decision;
import dev.sluice.engine.Engine;
import dev.sluice.json.DecisionJson;
import dev.sluice.limiter.Limiter;
import dev.sluice.limiter.stats.Outcome;
import dev.sluice.limiter.stats.RuleStats;
import dev.sluice.rules.Rule;
import dev.sluice.rules.Warning;
import dev.sluice.rules.file.RulesFile;
import dev.sluice.store.shared.Fleet;
import dev.sluice.util.Words;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.stream.Stream;

/** The admin API's JSON. */
final class Views {
    private static final int TOP_CLIENTS = 10;
    private static final int LISTED = 50;

    private final Engine node;
    private final History history;

    Views(Engine node, History history) {
        this.node = node;
        this.history = history;
    }

    JsonObject rules() {
        RulesFile file = node.rulesFile();
        RulesFile.Failure failure = file == null ? null : file.failure();
        return new JsonObject()
                .put("file", file == null ? null : file.path().toString())
                .put("rules", array(node.limiter().rules().rules().stream().map(this::rule)))
                .put(
                        "warnings",
                        array(node.limiter().rules().warnings().stream().map(Warning::text)))
                .put(
                        "failedReload",
                        failure == null
                                ? null
                                : new JsonObject()
                                        .put("at", failure.at().toString())
                                        .put(
                                                "mistakes",
                                                array(failure.mistakes().stream()
                                                        .limit(LISTED))));
    }

    private JsonObject rule(Rule rule) {
        RuleStats stats = node.limiter().statistics().byRule().get(rule.name());
        Rule.Queue queue = rule.refusal().queue();
        return new JsonObject()
                .put("name", rule.name())
                .put("match", rule.scope().match().text())
                .put(
                        "except",
                        rule.scope().except() == null
                                ? null
                                : rule.scope().except().text())
                .put("per", array(rule.per().attributes().stream()))
                .put("algorithm", rule.algorithmName())
                .put("limits", array(rule.limits().stream().map(limit -> rule.describe(List.of(limit)))))
                .put("overrides", array(rule.overrides().limit(LISTED)))
                .put("shadow", rule.spec().shadow())
                .put("leftOutAtGateways", stats != null && stats.wasLeftOut())
                .put("sync", Words.of(rule.spec().sharing().sync()))
                .put("onStoreFailure", Words.of(rule.spec().sharing().onFailure()))
                .put(
                        "queue",
                        queue == null
                                ? null
                                : new JsonObject()
                                        .put("waitMs", queue.waitMicros() / Micros.MILLI)
                                        .put("size", queue.size()));
    }

    JsonObject counter(String rule, Decision peek) {
        return new JsonObject(Buffer.buffer(DecisionJson.of(peek, node.clock()))).put("rule", rule);
    }

    JsonObject status() {
        List<History.Sample> samples = history.samples();
        Limiter limiter = node.limiter();
        return new JsonObject()
                .put("region", limiter.options().region())
                .put("counters", node.memory().counters())
                .put("usedBytes", node.memory().usedBytes())
                .put("budgetBytes", node.memory().maxBytes())
                .put("waiting", limiter.waiting())
                .put("failures", limiter.statistics().failures())
                .put("redis", node.fleet() == null ? null : redis(node.fleet()))
                .put("times", array(samples.stream().skip(1).map(sample -> sample.micros() / 1e6)))
                .put(
                        "rules",
                        array(limiter.statistics().byRule().entrySet().stream()
                                .limit(History.MAX_RULES)
                                .map(rule -> traffic(rule.getKey(), rule.getValue(), samples))));
    }

    private static JsonObject traffic(String rule, RuleStats tally, List<History.Sample> samples) {
        return new JsonObject()
                .put("name", rule)
                .put("allowed", new JsonArray(History.series(samples, rule, Outcome.ALLOWED)))
                .put("refused", new JsonArray(History.series(samples, rule, Outcome.REFUSED)))
                .put("shadowRefused", new JsonArray(History.series(samples, rule, Outcome.SHADOW_REFUSED)))
                .put("noRoom", new JsonArray(History.series(samples, rule, Outcome.NO_ROOM)))
                .put(
                        "mostRefused",
                        array(tally.mostRefused(false).top(TOP_CLIENTS).stream()
                                .map(entry -> new JsonObject()
                                        .put("counter", new JsonObject(new LinkedHashMap<>(entry.identity())))
                                        .put("id", entry.key().toString())
                                        .put("refused", entry.refusals()))));
    }

    private static JsonObject redis(Fleet fleet) {
        return new JsonObject()
                .put("nodes", fleet.nodes())
                .put("share", fleet.share())
                .put(
                        "servers",
                        array(fleet.health().servers().stream()
                                .map(server -> new JsonObject()
                                        .put("address", server.address())
                                        .put("fault", server.fault())
                                        .put("evictionPolicy", server.evictionPolicy()))));
    }

    private static JsonArray array(Stream<?> items) {
        return new JsonArray(items.toList());
    }
}
