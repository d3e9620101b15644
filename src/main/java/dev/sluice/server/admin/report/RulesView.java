package dev.sluice.server.admin.report;

import dev.sluice.engine.auto.AutoLimit;
import dev.sluice.engine.stats.RuleStats;
import dev.sluice.http.HeaderWarnings;
import dev.sluice.node.Engine;
import dev.sluice.rules.Metering;
import dev.sluice.rules.Outcomes;
import dev.sluice.rules.Prices;
import dev.sluice.rules.Resets;
import dev.sluice.rules.Rule;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.Warning;
import dev.sluice.rules.file.RulesFile;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.match.Match;
import dev.sluice.support.text.Words;
import dev.sluice.support.time.Micros;
import io.vertx.core.json.JsonObject;
import java.util.AbstractList;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The rules in force, as the admin API shows them. */
public record RulesView(Engine engine, HeaderWarnings headerWarnings) {
    private static final int LISTED = 50;

    public JsonObject json() {
        return json(Integer.MAX_VALUE);
    }

    /** Like {@link #json()}, but lists only the first {@code most} rules. */
    JsonObject json(int most) {
        RuleSet rules = engine.limiter().rules();
        List<Rule> listed =
                rules.rules().subList(0, Math.min(most, rules.rules().size()));
        RulesFile file = engine.rulesFile();
        RulesFile.Failure failure = file == null ? null : file.failure();
        Stream<String> warnings = Stream.concat(
                headerWarnings.current().stream(), rules.warnings().stream().map(Warning::text));
        return new JsonObject()
                .put("file", file == null ? null : file.path().toString())
                .put("rules", described(listed))
                .put("attributesOfTiers", rules.attributesOfTiers().distinct().toList())
                .put("warnings", warnings.toList())
                .put("failedReload", failure == null ? null : failedReload(failure));
    }

    private static JsonObject failedReload(RulesFile.Failure failure) {
        return new JsonObject()
                .put("at", failure.at().toString())
                .put("mistakes", failure.mistakes().stream().limit(LISTED).toList());
    }

    /**
     * Returns a lazy list that describes each rule as it is serialized, because all the descriptions together can fill
     * the heap.
     */
    private List<JsonObject> described(List<Rule> rules) {
        Map<String, AutoLimit> autoLimits = engine.limiter().autoLimits();
        return new AbstractList<>() {
            @Override
            public JsonObject get(int index) {
                return rule(rules.get(index), autoLimits);
            }

            @Override
            public int size() {
                return rules.size();
            }
        };
    }

    private JsonObject rule(Rule rule, Map<String, AutoLimit> autoLimits) {
        RuleStats stats = engine.limiter().statistics().byRule().get(rule.name());
        Match except = rule.scope().except();
        Rule.Queue queue = rule.refusal().queue();
        Resets resets = rule.terms().resets().base();
        Prices prices = rule.metering().prices();
        AutoLimit auto = rule.metering().auto() ? autoLimits.get(rule.name()) : null;
        List<Limit> limits = auto == null
                ? rule.limits()
                : List.of(new Limit(auto.limit(), rule.metering().slotMicros()));
        return new JsonObject()
                .put("name", rule.name())
                .put("match", rule.scope().match().text())
                .put("except", except == null ? null : except.text())
                .put("per", rule.per().attributes())
                .put("digest", Long.toHexString(rule.digest()))
                .put("counts", counts(rule))
                .put("conditions", rule.conditions().distinct().toList())
                .put("algorithm", rule.algorithmName())
                .put("limits", limits.stream().map(rule::describe).toList())
                .put("resets", resets.equals(Resets.NONE) ? null : resets.toString())
                .put("overrides", rule.overrides().limit(LISTED).toList())
                .put(
                        "prices",
                        prices == null
                                ? List.of()
                                : prices.describe().limit(LISTED).toList())
                .put("shadow", rule.spec().shadow())
                .put("leftOutAtGateways", stats != null && stats.wasLeftOut())
                .put("sync", Words.of(rule.spec().sharing().sync()))
                .put("onStoreFailure", Words.of(rule.spec().sharing().onFailure()))
                .put("queue", queue == null ? null : queue(queue));
    }

    private static JsonObject queue(Rule.Queue queue) {
        return JsonObject.of("waitMs", queue.waitMicros() / Micros.MILLI, "size", queue.size());
    }

    /** What the rule counts, in words, or null if that is simply the cost of every request. */
    private static @Nullable String counts(Rule rule) {
        Metering metering = rule.metering();
        if (metering.isBan()) {
            return "a ban that counts the refusals of " + String.join(", ", new TreeSet<>(metering.refusedBy()));
        }
        long own = rule.terms().cost().base();
        String cost = metering.reported()
                ? "cost " + (metering.isMoney() ? "price" : metering.tokens() ? "tokens" : "reported")
                : own == Rule.CALLERS_COST || (metering.inFlight() && own == 1) ? null : "cost " + own;
        Outcomes outcomes = metering.outcomes();
        return outcomes == null ? cost : cost == null ? outcomes.text() : cost + ", " + outcomes.text();
    }
}
