package dev.sluice.engine;

import dev.sluice.engine.Explanation.Finding;
import dev.sluice.engine.Explanation.Hit;
import dev.sluice.engine.Explanation.Miss;
import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.engine.stats.RefusedRequest;
import dev.sluice.rules.Cors;
import dev.sluice.rules.Rule;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.match.Condition;
import dev.sluice.rules.match.Match;
import dev.sluice.rules.request.Request;
import dev.sluice.support.tasks.Futures;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Explains how a request would be decided, using the same matching and the same store query as the limiter. Nothing is
 * charged or recorded.
 */
public record Explainer(Limiter limiter) {
    /**
     * Explains a request, which may name a region other than this node's. Throws {@link BadInputException} if the
     * limiter would reject the request as invalid.
     */
    public CompletableFuture<Explanation> explain(Request asked) {
        Plans plans = limiter.plans();
        Request request = limiter.inspector().inOwnOrGivenRegion(asked);
        List<Request> readings = plans.readings(request);
        Function<Rule, Stream<Finding>> misses = rule -> Stream.of(miss(rule, readings.get(0), plans.rules()));
        return explain(plans, plans.charges(request), hit -> hit.readAs(readings), misses)
                .thenApply(
                        found -> request.mode().canRefuse() || found.decision().failed() ? found : admitted(found));
    }

    private static Explanation admitted(Explanation found) {
        return new Explanation(new Decision(Verdict.ADMITTED, found.decision().receipts()), found.findings());
    }

    /** Explains what the rules that a refused request has met would make of it now. */
    public CompletableFuture<Explanation> explain(RefusedRequest refused) {
        Plans plans = limiter.plans();
        Request request = refused.request(plans.rules());
        List<Charge> charges = refused.counters().entrySet().stream()
                .filter(counter -> plans.find(counter.getKey()) != null)
                .map(counter -> plans.charge(counter.getKey(), request).onKey(counter.getValue()))
                .toList();
        return explain(plans, charges, hit -> hit, rule -> Stream.empty());
    }

    private CompletableFuture<Explanation> explain(
            Plans plans, List<Charge> charges, UnaryOperator<Hit> complete, Function<Rule, Stream<Finding>> ifNotMet) {
        CompletableFuture<Decision> peek = limiter.inspector().peek(charges);
        Stream<CompletableFuture<Finding>> asked = charges.stream()
                .map(charge -> (charge.spec().shadow() ? limiter.inspector().read(charge) : peek)
                        .thenApply(decision -> complete.apply(Hit.of(charge, decision))));
        return Futures.results(asked).thenCombine(peek, (hits, decision) -> {
            Map<String, List<Finding>> byRule = hits.stream()
                    .collect(Collectors.groupingBy(hit -> hit.rule().name()));
            return new Explanation(
                    decision,
                    plans.rules().rules().stream()
                            .flatMap(rule -> byRule.containsKey(rule.name())
                                    ? byRule.get(rule.name()).stream()
                                    : ifNotMet.apply(rule))
                            .toList());
        });
    }

    /** Describes why a rule does not apply. Matching has already excluded it, so this decides nothing. */
    private static Miss miss(Rule rule, Request request, RuleSet rules) {
        Match match = rule.scope().match();
        Match except = rule.scope().except();
        String attribute = match.conditions().stream()
                .filter(condition -> !condition.test(request))
                .map(Condition::attribute)
                .findFirst()
                .orElse(null);
        Set<String> only = request.onlyRules();
        if (attribute != null) {
            return new Miss(rule, attribute, has(request, attribute, rules) + ", and the rule is for " + match.text());
        } else if (except != null && rule.excepts(request)) {
            return new Miss(rule, null, "the rule makes an exception for " + except.text());
        } else if (only != null && !only.contains(rule.name())) {
            return new Miss(rule, null, "the request names other rules");
        } else if (rule.name().equals(Cors.RULE_NAME) && rules.cors() != null) {
            return new Miss(rule, null, "the request is not a browser's preflight");
        }
        return new Miss(
                rule,
                null,
                rules.cors() != null && request.isPreflight()
                        ? "a browser's preflight meets only the rules that name OPTIONS"
                        : "a refund does not apply to slots");
    }

    private static String has(Request request, String attribute, RuleSet rules) {
        String value =
                attribute.equals(Request.IP) ? Objects.toString(request.address(), null) : request.get(attribute);
        return value == null
                ? "the request has no " + attribute
                : "the request's " + attribute + " is "
                        + Words.quote(rules.attributes().shown(attribute, value));
    }
}
