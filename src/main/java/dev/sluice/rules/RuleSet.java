package dev.sluice.rules;

import dev.sluice.rules.match.MatchIndex;
import dev.sluice.rules.request.CaseFolding;
import dev.sluice.rules.request.Paths;
import dev.sluice.rules.request.Request;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A rules file, compiled. It is immutable, and shared by all threads. */
public final class RuleSet {
    /**
     * What the file's conditions mention.
     *
     * @param attributes every attribute that is matched or counted
     * @param declared the further attributes that the file supplies or lists
     * @param pathsAsRead the path patterns of overrides and tiers
     * @param tiers the only tiers that a match may name, or null if it may name any
     */
    public record Usage(
            Set<String> attributes,
            Set<String> declared,
            List<String> pathsAsRead,
            @Nullable Set<String> tiers,
            NamedValues values) {
        Usage and(List<Usage> others) {
            List<Usage> all = Stream.concat(Stream.of(this), others.stream()).toList();
            return new Usage(
                    all.stream().flatMap(usage -> usage.attributes.stream()).collect(Collectors.toSet()),
                    declared,
                    all.stream().flatMap(usage -> usage.pathsAsRead.stream()).toList(),
                    tiers,
                    NamedValues.concat(
                            Stream.concat(others.stream(), Stream.of(this)).map(Usage::values)));
        }
    }

    /** An override that is not in the file. */
    public record Addition(String rule, Terms.Change change, Usage usage) {
        public Addition until(long wallMicros) {
            return new Addition(
                    rule,
                    new Terms.Change(change.match(), change.limits(), change.cost(), change.resets(), wallMicros),
                    usage);
        }
    }

    private final Attributes attributes;
    private final List<Tier> tiers;
    private final Usage usage;
    private final @Nullable Cors cors;
    private final List<Warning> warnings;
    private final long digest;
    private final List<Rule> rules;
    private final Map<String, Rule> rulesByName;
    private final Map<String, List<String>> attributesByFoldedName;
    private final Map<String, Integer> priorities = new HashMap<>();

    private final MatchIndex<Tier> tierIndex;
    private final boolean hasPathsAsRead;
    private final boolean needsOutcomes;
    private final boolean hasBans;
    private final boolean usesCookies;
    private final boolean usesBasicUser;
    private final boolean pathsAsReadHaveCapitals;

    public RuleSet(
            Attributes attributes,
            List<Tier> tiers,
            List<Rule> rules,
            @Nullable Cors cors,
            Usage usage,
            List<Warning> warnings,
            long digest) {
        this.digest = digest;
        this.attributes = attributes;
        this.tiers = tiers;
        this.usage = usage;
        this.cors = cors;
        this.warnings = List.copyOf(warnings);
        this.rules = Stream.concat(rules.stream(), Stream.ofNullable(cors).map(Cors::preflights))
                .toList();
        this.rulesByName = this.rules.stream().collect(Collectors.toMap(Rule::name, rule -> rule));
        this.attributesByFoldedName = Stream.concat(usage.attributes().stream(), Attributes.BUILT_IN.stream())
                .distinct()
                .collect(Collectors.groupingBy(CaseFolding::fold));

        this.tierIndex = new MatchIndex<>(tiers, Tier::match);
        this.needsOutcomes = rules.stream().anyMatch(rule -> rule.metering().needsOutcome());
        this.hasBans = rules.stream().anyMatch(rule -> rule.metering().isBan());
        this.usesCookies = usage.attributes().stream().anyMatch(name -> name.startsWith(Request.COOKIE));
        this.usesBasicUser = usage.attributes().contains(Request.BASIC_USER);
        this.hasPathsAsRead = !usage.pathsAsRead().isEmpty();
        this.pathsAsReadHaveCapitals = usage.pathsAsRead().stream()
                .map(Paths::normalize)
                .anyMatch(path -> !path.equals(CaseFolding.fold(path)));
        tiers.forEach(tier -> priorities.put(tier.name(), tier.priority()));
    }

    /** The rules with these overrides, in this order, in front of the file's own. */
    public RuleSet with(List<Addition> additions) {
        if (additions.isEmpty()) {
            return this;
        }
        Map<String, List<Terms.Change>> changes = additions.stream()
                .collect(Collectors.groupingBy(
                        Addition::rule, Collectors.mapping(Addition::change, Collectors.toList())));
        UnaryOperator<Rule> overridden = rule -> rule.overriddenBy(changes.getOrDefault(rule.name(), List.of()));
        return new RuleSet(
                attributes,
                tiers,
                listed().map(overridden).toList(),
                cors == null ? null : new Cors(cors.origins(), overridden.apply(cors.preflights())),
                usage.and(additions.stream().map(Addition::usage).toList()),
                warnings,
                digest);
    }

    /** The rules with these after them. */
    public RuleSet plus(List<Rule> more) {
        return new RuleSet(
                attributes, tiers, Stream.concat(listed(), more.stream()).toList(), cors, usage, warnings, digest);
    }

    /** The rules without the one for preflights, which comes last. */
    private Stream<Rule> listed() {
        return rules.stream().limit(rules.size() - (cors == null ? 0L : 1L));
    }

    /** A hash of the file's content, without the overrides that were added later. It has 48 bits, so that a metric holds it exactly. */
    public long digest() {
        return digest & ((1L << 48) - 1);
    }

    public Usage usage() {
        return usage;
    }

    /** Whether a server that ignores the case of a path would meet other overrides or tiers than one that does not. */
    public boolean caseMatters(Request request) {
        return hasPathsAsRead && (pathsAsReadHaveCapitals || !Objects.equals(request.path(), request.foldedPath()));
    }

    /** The request with the tier that {@code tiers} gives it, unless it has one. */
    public Request withTier(Request request) {
        Tier tier = priorities.isEmpty() || request.get(Request.TIER) != null ? null : tierIndex.first(request);
        return tier == null ? request : request.with(Request.TIER, tier.name());
    }

    /** Throws {@link BadInputException} if there is no rule of that name. */
    public Rule rule(String name) {
        Rule rule = rulesByName.get(name);
        if (rule == null) {
            throw new BadInputException("No rule is named " + Words.quote(name));
        }
        return rule;
    }

    /** The attributes that a name in lower case stands for, as the file spells them. */
    public List<String> attributesNamed(String folded) {
        return attributesByFoldedName.getOrDefault(folded, List.of(folded));
    }

    /** The value that counts when a token's claim has several: the one that the rules name first, or else the first. */
    public String choose(String attribute, List<String> values) {
        return values.size() == 1
                ? values.get(0)
                : Collections.min(
                        values,
                        Comparator.comparingInt(
                                value -> usage.values().rank(attribute, attributes.normalize(attribute, value))));
    }

    /** Whether the attribute makes a difference to any decision. */
    public boolean uses(String attribute) {
        return usage.attributes().contains(attribute)
                || rules.stream().anyMatch(rule -> rule.per().attributes().contains(attribute));
    }

    /** The queue priority of a request whose tier is settled. */
    public int priority(Request request) {
        return priorities.getOrDefault(request.get(Request.TIER), 0);
    }

    /** Whether any rule needs to know how a request ended. */
    public boolean needsOutcomes() {
        return needsOutcomes;
    }

    public boolean usesBasicUser() {
        return usesBasicUser;
    }

    public boolean usesCookies() {
        return usesCookies;
    }

    /** The fields of a body on which the attribute depends: itself, or for the tier those that {@code tiers} match on. */
    public Stream<String> bodyFieldsBehind(String attribute) {
        return (attribute.equals(Request.TIER) ? attributesOfTiers() : Stream.of(attribute))
                .filter(name -> name.startsWith(Request.BODY));
    }

    public Stream<String> attributesOfTiers() {
        return tiers.stream().flatMap(tier -> tier.match().attributes());
    }

    public boolean hasBans() {
        return hasBans;
    }

    /** All the rules of a file have the same format. */
    public ErrorFormat errors() {
        return rules.get(0).refusal().format();
    }

    public List<Rule> rules() {
        return rules;
    }

    public Attributes attributes() {
        return attributes;
    }

    public @Nullable Cors cors() {
        return cors;
    }

    public List<Warning> warnings() {
        return warnings;
    }
}
