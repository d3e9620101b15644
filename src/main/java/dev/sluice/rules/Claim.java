package dev.sluice.rules;

import dev.sluice.engine.decision.Charge;
import dev.sluice.rules.limit.CounterId;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.request.Request;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What one rule asks of one request.
 *
 * @param request the request with its tier settled
 * @param charge it has no limits if the rule leaves the request unlimited
 */
public record Claim(Rule rule, Request request, Charge charge) {
    public CounterId counter() {
        return charge.counter();
    }

    /** Whether this claim can refuse the request. */
    public boolean isEnforced() {
        return !charge.spec().shadow() && !charge.limits().isEmpty();
    }

    /** Whether a request that this claim refuses may wait in its rule's queue. */
    public boolean hasQueue() {
        return rule.refusal().queue() != null && isEnforced();
    }

    public Claim with(Charge other) {
        return new Claim(rule, request, other);
    }

    /** Merges the claims on each counter into one, which has the greatest cost and the limits of them all. */
    public static List<Claim> oncePerCounter(Stream<Claim> claims) {
        return List.copyOf(
                claims.collect(Collectors.toMap(Claim::counter, claim -> claim, Claim::and, LinkedHashMap::new))
                        .values());
    }

    private Claim and(Claim other) {
        List<Limit> limits = Stream.concat(charge.limits().stream(), other.charge.limits().stream())
                .distinct()
                .toList();
        return with((charge.cost() < other.charge.cost() ? other.charge : charge).withLimits(limits));
    }
}
