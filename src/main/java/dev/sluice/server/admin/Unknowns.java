package dev.sluice.server.admin;

import dev.sluice.rules.Cors;
import dev.sluice.rules.Rule;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.match.Match;
import dev.sluice.rules.request.IpPrefix;
import dev.sluice.rules.request.Request;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Works out which rules a look-up cannot check, because they look at attributes that the operator has not given. */
record Unknowns(RuleSet rules, CounterQuery query, Set<String> remembered, List<Request> readings) {
    /**
     * Returns the unknown attributes that could change the rule's outcome, or an empty list if the outcome is certain.
     */
    List<String> of(Rule rule) {
        if (readings.stream().allMatch(request -> isRuledOut(rule, request))) {
            return List.of();
        }
        Set<String> captures = rule.scope().match().captures();
        // If the request is known to lack a party, the rule counts by address instead.
        boolean byAddress = rule.per().parties().stream()
                .anyMatch(party -> !captures.contains(party)
                        && knows(party)
                        && readings.get(0).get(party) == null);
        Stream<String> counted = Stream.concat(
                        rule.per().attributes().stream(), byAddress ? Stream.of(Request.IP) : Stream.empty())
                .map(name -> IpPrefix.parse(name) == null ? name : Request.IP)
                .filter(name -> !(name.equals(Request.IP) && namesOneCounter(rule)));
        return Stream.concat(counted, rule.conditions())
                .map(name -> captures.contains(name) ? Request.PATH : name)
                .flatMap(this::behind)
                .distinct()
                .toList();
    }

    /** Whether the given address or range is exactly the one that the rule counts by, and so identifies one counter. */
    private boolean namesOneCounter(Rule rule) {
        return rule.per()
                .identity(readings.get(0))
                .containsValue(query.parameters().get(Request.IP));
    }

    private boolean isRuledOut(Rule rule, Request request) {
        Match except = rule.scope().except();
        boolean forPreflights = rules.cors() != null && rule.name().equals(Cors.RULE_NAME);
        return (forPreflights && !request.isPreflight())
                || rule.scope().match().conditions().stream()
                        .anyMatch(condition -> knows(condition.attribute()) && !condition.test(request))
                || (except != null && except.attributes().allMatch(this::knows) && except.test(request));
    }

    private boolean knows(String attribute) {
        return behind(attribute).findAny().isEmpty();
    }

    /** What the operator would have to enter for the attribute to be known. */
    private Stream<String> behind(String attribute) {
        if (query.settles(attribute) || remembered.contains(attribute)) {
            return Stream.empty();
        } else if (attribute.equals(Request.TIER) && rules.derivesTier()) {
            return rules.attributesOfTiers().flatMap(this::behind);
        }
        return Stream.of(attribute);
    }
}
