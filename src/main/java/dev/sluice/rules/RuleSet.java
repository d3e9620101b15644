package dev.sluice.rules;

import dev.sluice.request.Request;
import dev.sluice.rules.match.MatchIndex;
import dev.sluice.util.BadInputException;
import dev.sluice.util.Words;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A rules file, compiled: immutable, and shared by all threads. */
public final class RuleSet {
    /** An attribute, and the request header that supplies it. */
    public record HeaderSource(String attribute, String header) {}

    private final List<HeaderSource> headers;
    private final List<Rule> rules;
    private final Map<String, Rule> rulesByName;
    private final Map<String, Integer> priorities = new HashMap<>();
    private final MatchIndex<Rule> ruleIndex;
    private final MatchIndex<Tier> tierIndex;

    public RuleSet(List<HeaderSource> headers, List<Tier> tiers, List<Rule> rules) {
        this.headers = List.copyOf(headers);
        this.rules = List.copyOf(rules);
        this.rulesByName = rules.stream().collect(Collectors.toMap(Rule::name, rule -> rule));
        this.ruleIndex = new MatchIndex<>(rules, Rule::match);
        this.tierIndex = new MatchIndex<>(tiers, Tier::match);
        tiers.forEach(tier -> priorities.put(tier.name(), tier.priority()));
    }

    /** A claim for each rule that applies to the request, in the file's order. */
    public List<Claim> claims(Request request) {
        Request twin = request.otherReading();
        List<Claim> claims = claimsAsRead(request);
        // The backend may read the path either way, so the rules of both readings apply.
        return twin == null
                ? claims
                : Claim.oncePerCounter(Stream.concat(claims.stream(), claimsAsRead(twin).stream()));
    }

    private List<Claim> claimsAsRead(Request asked) {
        Request request = withTier(asked);
        Set<String> only = request.onlyRules();
        if (only != null) {
            only.forEach(this::rule);
        }
        List<Rule> matching = ruleIndex.matching(request);
        List<Claim> claims = new ArrayList<>(matching.size());
        for (int i = 0; i < matching.size(); i++) {
            Rule rule = matching.get(i);
            if (!rule.excepts(request) && (only == null || only.contains(rule.name()))) {
                claims.add(rule.claim(request));
            }
        }
        return claims;
    }

    /** The named rule's claim on a request, whether or not the rule matches it. */
    public Claim claim(String rule, Request request) {
        return rule(rule).claim(withTier(request));
    }

    private Request withTier(Request request) {
        Tier tier = priorities.isEmpty() || request.get(Request.TIER) != null ? null : tierIndex.first(request);
        return tier == null ? request : request.with(Request.TIER, tier.name());
    }

    /** Throws {@link BadInputException} if there is none of that name. */
    public Rule rule(String name) {
        Rule rule = rulesByName.get(name);
        if (rule == null) {
            throw new BadInputException("No rule is named " + Words.quote(name));
        }
        return rule;
    }

    /** The queue priority of a request whose tier is settled. */
    public int priority(Request request) {
        return priorities.getOrDefault(request.get(Request.TIER), 0);
    }

    public List<Rule> rules() {
        return rules;
    }

    public List<HeaderSource> headers() {
        return headers;
    }
}
