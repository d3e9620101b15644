package dev.sluice.engine;

import static java.util.Objects.requireNonNullElseGet;

import dev.sluice.engine.Explanation.Finding;
import dev.sluice.engine.Explanation.Hit;
import dev.sluice.engine.Explanation.Miss;
import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Verdict;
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
import java.util.stream.Collectors;

/**
 * Explains how a request would be decided, using the same matching and the same store query as the limiter. Nothing is
 * charged or recorded.
 */
public final class Explainer {
    private final Limiter limiter;

    public Explainer(Limiter limiter) {
        this.limiter = limiter;
    }

    /**
     * Explains a request, which may name a region other than this node's. Throws {@link BadInputException} if the
     * limiter would reject the request as invalid.
     */
    public CompletableFuture<Explanation> explain(Request asked) {
        Plans plans = limiter.plans();
        Request request = limiter.inspector().inOwnOrGivenRegion(asked);
        List<Charge> charges = plans.charges(request);
        List<Request> readings = plans.readings(request);
        Request read = readings.get(0);
        CompletableFuture<Decision> peek = limiter.inspector().peek(charges);
        List<CompletableFuture<Hit>> hits = charges.stream()
                .map(charge ->
                        charge.spec().shadow() ? inspect(charge) : peek.thenApply(decision -> Hit.of(charge, decision)))
                .map(found -> found.thenApply(hit -> hit.readAs(readings)))
                .toList();
        return Futures.all(hits.stream()).thenCombine(peek, (done, decision) -> {
            Map<String, List<Finding>> byRule = hits.stream()
                    .<Finding>map(CompletableFuture::join)
                    .collect(Collectors.groupingBy(hit -> hit.rule().name()));
            List<Finding> findings = plans.rules().rules().stream()
                    .flatMap(rule ->
                            requireNonNullElseGet(
                                    byRule.get(rule.name()), () -> List.<Finding>of(miss(rule, read, plans.rules())))
                                    .stream())
                    .toList();
            boolean cannotBeRefused = !request.mode().canRefuse() && !decision.failed();
            return new Explanation(
                    cannotBeRefused ? new Decision(Verdict.ADMITTED, decision.receipts()) : decision, findings);
        });
    }

    /** Reads the state of one charge's counter, whether or not its rule applies. */
    public CompletableFuture<Hit> inspect(Charge charge) {
        return limiter.inspector().read(charge).thenApply(decision -> Hit.of(charge, decision));
    }

    /** Returns the normalized request once for each way in which servers may interpret its path. */
    public List<Request> readings(Request asked) {
        return limiter.plans().readings(limiter.inspector().inOwnOrGivenRegion(asked));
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
