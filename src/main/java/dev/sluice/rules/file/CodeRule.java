package dev.sluice.rules.file;

import dev.sluice.rules.Attributes;
import dev.sluice.rules.CounterAttributes;
import dev.sluice.rules.ErrorFormat;
import dev.sluice.rules.HeaderSource;
import dev.sluice.rules.Identity;
import dev.sluice.rules.Metering;
import dev.sluice.rules.NamedValues;
import dev.sluice.rules.Resets;
import dev.sluice.rules.Rule;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.Terms;
import dev.sluice.rules.limit.Algorithm;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Sharing;
import dev.sluice.rules.match.Condition;
import dev.sluice.rules.match.Match;
import dev.sluice.rules.request.CaseFolding;
import dev.sluice.rules.request.Request;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A rule that a program gives in its code, which is no more than some limits for each client. Making one needs no YAML.
 *
 * @param counters the name under which its counters are kept
 */
public record CodeRule(String name, String counters, List<String> limits) {
    /** The attribute that selects a rule which was {@linkplain #addTo added}. No file can name it, because it has a space. */
    public static final String SELECTOR = "code rule";

    /** The rule of a service or an application that is given no file. */
    public static final CodeRule BUILT_IN = new CodeRule("default", "default", List.of("3/10s"));

    public CodeRule with(List<String> otherLimits) {
        return new CodeRule(name, counters, otherLimits);
    }

    /** The rules of a service that is given limits in place of a file. One of them may be {@code auto}, which gives each route a limit of its own. */
    public static RuleSet ofService(List<String> limits, Collection<String> routes) {
        List<String> ofClients = withoutAuto(limits);
        if (ofClients.size() == limits.size()) {
            return BUILT_IN.with(limits).alone();
        }
        String rule = "{name: '%s', match: {%s}, per: global, algorithm: in-flight, limits: auto}";
        List<Rule> auto = RuleSetReader.parse(Stream.concat(
                                Stream.of(rule.formatted("auto", routes.isEmpty() ? "" : "route: {absent: true}")),
                                routes.stream().map(route -> rule.formatted("auto-" + route, "route: '" + route + "'")))
                        .collect(Collectors.joining(", ", "rules: [", "]")))
                .rules();
        return ofClients.isEmpty()
                ? BUILT_IN.with(limits).ruleSet(attributes -> auto)
                : BUILT_IN.with(ofClients).alone().plus(auto);
    }

    public static List<String> withoutAuto(List<String> limits) {
        return limits.stream()
                .filter(limit -> !limit.strip().equalsIgnoreCase("auto"))
                .toList();
    }

    /** The rule as the only one, which every request meets. Throws {@link InvalidRulesException}. */
    public RuleSet alone() {
        return ruleSet(attributes -> List.of(compile(Match.ALL, attributes, ErrorFormat.PLAIN)));
    }

    private RuleSet ruleSet(Function<Attributes, List<Rule>> rules) {
        Attributes attributes = new Attributes(List.of(HeaderSource.CLIENT_ID), Set.of(), Set.of(), Identity.NONE);
        RuleSet.Usage usage =
                new RuleSet.Usage(Set.of(), Set.of(Request.CLIENT), List.of(), Set.of(), new NamedValues(Map.of()));
        return new RuleSet(attributes, List.of(), rules.apply(attributes), null, usage, List.of(), limits.hashCode());
    }

    /** The file's rules and these, each of which meets only the requests that select it. Throws {@link InvalidRulesException}. */
    public static RuleSet addTo(RuleSet file, List<CodeRule> added) {
        Set<String> taken = file.rules().stream().map(Rule::name).collect(Collectors.toSet());
        List<Rule> rules = new ArrayList<>();
        for (CodeRule rule : added) {
            if (taken.contains(rule.name)) {
                throw new InvalidRulesException(
                        List.of("A rule and a @RateLimited are both named " + Words.quote(rule.name)));
            }
            Condition selected = new Condition.OneOf(SELECTOR, Set.of(rule.name), List.of());
            rules.add(rule.compile(new Match(List.of(selected), "@RateLimited"), file.attributes(), file.errors()));
        }
        return rules.isEmpty() ? file : file.plus(rules);
    }

    private Rule compile(Match match, Attributes attributes, ErrorFormat errors) {
        boolean bursts =
                limits.stream().anyMatch(limit -> CaseFolding.lower(limit).contains("burst"));
        Algorithm algorithm = bursts ? Algorithm.TOKEN_BUCKET : Algorithm.SLIDING_WINDOW;
        try {
            if (name.isBlank() || limits.isEmpty()) {
                throw new BadInputException("a rule needs a name, and a limit such as 60/minute");
            }
            Rule.checkName(name);
            Terms terms = new Terms(
                    Quantities.limits(limits.stream()
                            .map(text -> Quantities.limitIfAny(text, algorithm, false))
                            .toList()),
                    Rule.CALLERS_COST,
                    Resets.NONE);
            CounterAttributes per = new CounterAttributes(List.of(Request.CLIENT), attributes);
            String id = CounterSpec.id(counters, Words.of(algorithm), per.attributes());
            int status = Rule.Refusal.USUAL_STATUS;
            return new Rule(
                    name,
                    new Rule.Scope(match, null),
                    per,
                    terms,
                    new CounterSpec(id, algorithm, terms.windows(), Long.MAX_VALUE, false, Sharing.DEFAULT),
                    new Rule.Refusal(status, Rule.Refusal.usualMessage(status), null, errors),
                    Metering.AT_ONCE,
                    0,
                    limits.hashCode());
        } catch (BadInputException e) {
            throw new InvalidRulesException(
                    List.of("The limits of " + Words.quote(name) + " cannot be used: " + e.getMessage()));
        }
    }
}
