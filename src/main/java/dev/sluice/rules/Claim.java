package dev.sluice.rules;

import dev.sluice.core.Charge;
import dev.sluice.core.CounterId;
import dev.sluice.core.Limit;
import dev.sluice.request.Request;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What one rule asks of one request. The charge has no limits if the rule leaves the request unlimited. */
public record Claim(Rule rule, Request request, Charge charge) {
    public CounterId counter() {
        return charge.counter();
    }

    /** Merges the claims on each counter into one: the greatest cost, under the limits of them all. */
    public static List<Claim> oncePerCounter(Stream<Claim> claims) {
        return List.copyOf(
                claims.collect(Collectors.toMap(Claim::counter, claim -> claim, Claim::and, LinkedHashMap::new))
                        .values());
    }

    private Claim and(Claim other) {
        List<Limit> limits = Stream.concat(charge.limits().stream(), other.charge.limits().stream())
                .distinct()
                .toList();
        return new Claim(
                rule,
                request,
                new Charge(charge.spec(), charge.key(), limits, Math.max(charge.cost(), other.charge.cost())));
    }
}
