package dev.sluice.rules;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.request.Request;
import dev.sluice.rules.file.InvalidRulesException;
import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.rules.file.YamlDocument;
import dev.sluice.rules.match.MatchIndex;
import dev.sluice.util.BadInputException;
import dev.sluice.util.Words;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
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

    private static final String BUILT_IN = "rules: [{name: default, limits: 3/10s}]";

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

    /** The rules of a service that is given no file. */
    public static RuleSet builtIn() {
        return parse(BUILT_IN);
    }

    /** Throws {@link InvalidRulesException} with every mistake in the text. */
    public static RuleSet parse(String text) {
        return RuleSetReader.read("rules", text.getBytes(UTF_8));
    }

    /** Throws {@link InvalidRulesException} with every mistake in the file. */
    public static RuleSet load(Path file) {
        String name = Words.printable(file.toString());
        try (InputStream in = Files.newInputStream(file)) {
            return RuleSetReader.read(name, in.readNBytes(YamlDocument.MAX_BYTES + 1));
        } catch (IOException e) {
            throw new InvalidRulesException(List.of(name + ": " + Words.of(e)));
        }
    }

    /** Settles the request's tier, and returns a claim for each rule that applies, in the file's order. */
    public List<Claim> claims(Request request) {
        Request twin = request.otherReading();
        List<Claim> claims = claimsAsRead(request);
        // The backend may read the path either way, so the rules of both readings apply.
        return twin == null
                ? claims
                : Claim.oncePerCounter(Stream.concat(claims.stream(), claimsAsRead(twin).stream()));
    }

    private List<Claim> claimsAsRead(Request request) {
        Set<String> only = request.onlyRules();
        if (only != null) {
            only.forEach(this::rule);
        }
        assignTier(request);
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
        assignTier(request);
        return rule(rule).claim(request);
    }

    private void assignTier(Request request) {
        if (!priorities.isEmpty() && request.get(Request.TIER) == null) {
            Tier tier = tierIndex.first(request);
            request.with(Request.TIER, tier == null ? null : tier.name());
        }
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
