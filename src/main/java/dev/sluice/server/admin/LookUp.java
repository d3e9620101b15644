package dev.sluice.server.admin;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.sluice.engine.Explainer;
import dev.sluice.engine.Explanation;
import dev.sluice.engine.Explanation.Finding;
import dev.sluice.engine.Explanation.Hit;
import dev.sluice.engine.Limiter;
import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.stats.Outcome;
import dev.sluice.engine.stats.RecentAttributes;
import dev.sluice.engine.stats.RuleStats;
import dev.sluice.rules.Attributes;
import dev.sluice.rules.Rule;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.request.Request;
import dev.sluice.server.explain.ExplanationJson;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Explains a request for which an operator has given only some attributes. A rule that depends on missing attributes is
 * marked as unchecked, but its counter is still shown if the given attributes identify it.
 */
final class LookUp {
    /**
     * Caps the counters read for unchecked rules, because each costs a store read and the dashboard polls every second.
     */
    private static final int MAX_READS = 1_000;

    private final Limiter limiter;
    private final Explainer explainer;
    private final RuleSet rules;
    private final CounterQuery query;
    private final @Nullable Rule picked;
    private final Map<String, String> remembered = new TreeMap<>();

    private LookUp(Limiter limiter, CounterQuery query) {
        this.limiter = limiter;
        this.explainer = new Explainer(limiter);
        this.rules = limiter.rules();
        this.query = query;
        String name = query.rule();
        this.picked = name == null || query.counter() == null ? null : rules.rule(name);
    }

    /** This blocks while the store is read. */
    static ObjectNode of(Limiter limiter, CounterQuery query) {
        return new LookUp(limiter, query).json();
    }

    private ObjectNode json() {
        remember();
        Request request = query.request(remembered);
        Explanation explanation = explainer.explain(request).join();
        Unknowns unknowns = new Unknowns(rules, query, remembered.keySet(), explainer.readings(request));
        Map<Rule, List<String>> unchecked = new LinkedHashMap<>();
        rules.rules().forEach(rule -> unchecked.put(rule, unknowns.of(rule)));
        unchecked.values().removeIf(List::isEmpty);

        List<Finding> checked = explanation.findings().stream()
                .filter(finding -> !unchecked.containsKey(finding.rule()))
                .toList();
        ObjectNode json =
                JsonNodeFactory.instance.objectNode().put("verdict", verdict(explanation, checked, unchecked.keySet()));
        remembered.forEach(json.putObject("remembered")::put);
        json.set("rules", ExplanationJson.of(checked, explanation));
        json.putArray("unchecked").addAll(describe(unchecked, request));
        return json.put("local", explanation.decision().local());
    }

    /**
     * Returns the verdict, or null if it depends on unchecked rules. A refusal by a checked rule is final, whatever the
     * unchecked ones would say.
     */
    private static @Nullable String verdict(Explanation explanation, List<Finding> checked, Set<Rule> unchecked) {
        if (checked.stream()
                .anyMatch(finding -> finding instanceof Hit hit
                        && !hit.fits()
                        && hit.charge().isEnforced())) {
            return "refused";
        }
        return unchecked.stream().anyMatch(rule -> !rule.spec().shadow())
                ? null
                : explanation.decision().allowed() ? "fits" : "unavailable";
    }

    /**
     * Fills in attributes that describe the client, such as its tier, from its recent requests. For a named client it
     * skips per-address counters, which may hold another client's attributes.
     */
    private void remember() {
        Request typed = query.request(Map.of());
        boolean named = typed.get(Request.CLIENT) != null;
        RecentAttributes recent = limiter.statistics().recentAttributes();
        Map<String, Set<String>> seen = rules.rules().stream()
                .filter(rule -> !rule.selectors().isEmpty() && namesCounter(rule))
                .filter(rule -> named
                        ? rule.per().parties().contains(Request.CLIENT)
                        : !rule.per().parties().isEmpty())
                .flatMap(rule -> recent.of(rule.spec(), charge(rule, typed).key()).entrySet().stream())
                .collect(Collectors.groupingBy(
                        Map.Entry::getKey, Collectors.mapping(Map.Entry::getValue, Collectors.toSet())));
        seen.forEach((name, values) -> {
            if (values.size() == 1 && mayRemember(name)) {
                remembered.put(name, values.iterator().next());
            }
        });
    }

    /**
     * Whether the attribute may be filled in from earlier requests. Attributes of a single call say nothing about the
     * next one, and the operator's input takes precedence.
     */
    private boolean mayRemember(String attribute) {
        if (query.parameters().containsKey(attribute) || Request.describesTheCall(attribute)) {
            return false;
        }
        return attribute.equals(Request.TIER)
                ? !(rules.derivesTier() && rules.attributesOfTiers().allMatch(query::settles))
                : !Attributes.BUILT_IN.contains(attribute);
    }

    private List<ObjectNode> describe(Map<Rule, List<String>> unchecked, Request request) {
        Map<Rule, CompletableFuture<Hit>> counters = unchecked.keySet().stream()
                .filter(this::namesCounter)
                .sorted(Comparator.comparingLong(rule -> -traffic(rule)))
                .limit(MAX_READS)
                .collect(Collectors.toMap(rule -> rule, rule -> explainer.inspect(charge(rule, request))));
        return unchecked.entrySet().stream()
                .map(entry -> {
                    CompletableFuture<Hit> counter = counters.get(entry.getKey());
                    ObjectNode json = counter == null
                            ? JsonNodeFactory.instance
                                    .objectNode()
                                    .put("rule", entry.getKey().name())
                            : ExplanationJson.of(counter.join());
                    json.remove("matches");
                    entry.getValue().forEach(json.putArray("lacks")::add);
                    return json;
                })
                .toList();
    }

    private boolean namesCounter(Rule rule) {
        return hasPickedCounter(rule) || query.names(rule.per());
    }

    /**
     * Whether the query's counter id applies to this rule. The id replaces a value that the query cannot give, such as
     * a credential.
     */
    private boolean hasPickedCounter(Rule rule) {
        return picked != null && rule.per().attributes().equals(picked.per().attributes());
    }

    private Charge charge(Rule rule, Request request) {
        Charge charge = limiter.inspector().charge(rule.name(), request);
        CounterKey id = query.counter();
        return id != null && hasPickedCounter(rule) ? charge.onKey(id) : charge;
    }

    private long traffic(Rule rule) {
        RuleStats stats = limiter.statistics().byRule().get(rule.name());
        return stats == null ? 0 : stats.count(Outcome.ALLOWED) + stats.count(Outcome.REFUSED);
    }
}
