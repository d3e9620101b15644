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
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.AbstractList;
import java.util.List;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The rules in force, as the admin API shows them. */
public final class RulesView {
    private static final int LISTED = 50;

    private final Engine engine;

    private final HeaderWarnings headerWarnings;

    public RulesView(Engine engine, HeaderWarnings headerWarnings) {
        this.headerWarnings = headerWarnings;
        this.engine = engine;
    }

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
        return new JsonObject()
                .put("file", file == null ? null : file.path().toString())
                .put("rules", new JsonArray(described(listed)))
                .put("attributesOfTiers", array(rules.attributesOfTiers().distinct()))
                .put(
                        "warnings",
                        array(Stream.concat(
                                headerWarnings.current().stream(),
                                rules.warnings().stream().map(Warning::text))))
                .put("failedReload", failure == null ? null : failedReload(failure));
    }

    private static JsonObject failedReload(RulesFile.Failure failure) {
        return new JsonObject()
                .put("at", failure.at().toString())
                .put("mistakes", array(failure.mistakes().stream().limit(LISTED)));
    }

    /**
     * Returns a lazy list that describes each rule as it is serialized, because all the descriptions together can fill
     * the heap.
     */
    private List<JsonObject> described(List<Rule> rules) {
        return new AbstractList<>() {
            @Override
            public JsonObject get(int index) {
                return rule(rules.get(index));
            }

            @Override
            public int size() {
                return rules.size();
            }
        };
    }

    private JsonObject rule(Rule rule) {
        RuleStats stats = engine.limiter().statistics().byRule().get(rule.name());
        Match except = rule.scope().except();
        Rule.Queue queue = rule.refusal().queue();
        Resets resets = rule.terms().resets().base();
        return new JsonObject()
                .put("name", rule.name())
                .put("match", rule.scope().match().text())
                .put("except", except == null ? null : except.text())
                .put("per", array(rule.per().attributes().stream()))
                .put("digest", Long.toHexString(rule.digest()))
                .put("counts", counts(rule))
                .put("conditions", array(rule.conditions().distinct()))
                .put("algorithm", rule.algorithmName())
                .put("limits", array(limitsNow(rule).stream().map(rule::describe)))
                .put("auto", rule.metering().auto())
                .put("resets", resets.equals(Resets.NONE) ? null : resets.toString())
                .put("overrides", array(rule.overrides().limit(LISTED)))
                .put(
                        "prices",
                        array(Stream.ofNullable(rule.metering().prices())
                                .flatMap(Prices::describe)
                                .limit(LISTED)))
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

    private List<Limit> limitsNow(Rule rule) {
        AutoLimit auto = rule.metering().auto() ? engine.limiter().autoLimits().get(rule.name()) : null;
        return auto == null
                ? rule.limits()
                : List.of(new Limit(auto.limit(), rule.metering().slotMicros()));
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

    private static JsonArray array(Stream<?> items) {
        return new JsonArray(items.toList());
    }
}
