package dev.sluice.engine;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Plan;
import dev.sluice.rules.Resets;
import dev.sluice.rules.Rule;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.match.Match;
import dev.sluice.rules.match.MatchIndex;
import dev.sluice.rules.request.Request;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Indexes the plans whose rules read the request body, to find those that may apply before the body is known. */
final class BodyPlans {
    /**
     * One part of a rule that reads the body.
     *
     * @param when the part's conditions that do not depend on the body
     * @param essential whether the part decides if the rule applies or which counter it uses, rather than only
     *     adjusting the rule's terms
     */
    private record Use(Set<String> fields, Match when, boolean essential) {}

    /**
     * A rule that reads the body. {@code except} is null if the rule has no exception, or if its exception depends on
     * the body.
     */
    private record BodyRule(
            Plan plan, Match match, @Nullable Match except, List<Use> uses) {
        Stream<Use> usesFor(Request request) {
            return uses.stream().filter(use -> use.when().test(request));
        }

        boolean isBlindTo(Request request) {
            return usesFor(request)
                    .anyMatch(use ->
                            use.essential() && use.fields().stream().allMatch(field -> request.get(field) == null));
        }
    }

    private final RuleSet rules;
    private final Set<String> behindTier;
    private final Map<String, BodyRule> byName;
    private final MatchIndex<BodyRule> index;

    BodyPlans(RuleSet rules, List<Plan> plans) {
        this.rules = rules;
        this.behindTier = rules.bodyFieldsBehind(Request.TIER).collect(Collectors.toSet());
        List<BodyRule> entries = plans.stream()
                .filter(plan -> plan.rule().metering().tokens()
                        || plan.rule().attributes().anyMatch(this::isUnknown))
                .map(this::entry)
                .toList();
        this.byName = entries.stream()
                .collect(Collectors.toMap(entry -> entry.plan().rule().name(), entry -> entry));
        this.index = new MatchIndex<>(entries, BodyRule::match);
    }

    private BodyRule entry(Plan plan) {
        Rule rule = plan.rule();
        Match except = rule.scope().except();
        Stream<String> resets = rule.terms().resets().values().flatMap(Resets::attributes);
        Stream<String> prices = Stream.ofNullable(rule.metering().prices()).flatMap(all -> all.attributes().stream());
        Match match = rule.scope().match();
        List<Use> uses = new ArrayList<>();
        uses.add(use(Stream.concat(match.attributes(), rule.per().attributes().stream()), Match.ALL, true));
        uses.add(use(Stream.concat(resets, prices), Match.ALL, false));
        if (except != null) {
            uses.add(use(except.attributes(), except, true));
        }
        rule.overrideMatches().forEach(override -> uses.add(use(override.attributes(), override, false)));
        uses.removeIf(use -> use.fields().isEmpty());
        boolean knowsExcept = except != null && except.attributes().noneMatch(this::isUnknown);
        return new BodyRule(plan, match.ignoring(this::isUnknown), knowsExcept ? except : null, List.copyOf(uses));
    }

    private Use use(Stream<String> attributes, Match match, boolean essential) {
        return new Use(
                attributes.flatMap(this::fieldsBehind).collect(Collectors.toSet()),
                match.ignoring(this::isUnknown),
                essential);
    }

    private Stream<String> fieldsBehind(String attribute) {
        return attribute.equals(Request.TIER) ? behindTier.stream() : rules.bodyFieldsBehind(attribute);
    }

    private boolean isUnknown(String attribute) {
        return fieldsBehind(attribute).findAny().isPresent();
    }

    boolean isEmpty() {
        return byName.isEmpty();
    }

    private Stream<BodyRule> meeting(Request request) {
        return index.matching(request).stream()
                .filter(entry -> entry.except() == null || !entry.except().test(request));
    }

    @Nullable
    BodyNeeds needs(List<Request> readings) {
        if (readings.size() == 1 && index.first(readings.get(0)) == null) {
            return null;
        }
        Set<String> required = new HashSet<>();
        Set<String> wanted = new HashSet<>();
        boolean tokens = false;
        for (Request request : readings) {
            for (BodyRule entry : meeting(request).toList()) {
                Set<String> into = entry.plan().spec().shadow() ? wanted : required;
                entry.usesFor(entry.plan().rule().capture(request)).forEach(use -> into.addAll(use.fields()));
                tokens |= entry.plan().rule().metering().tokens();
            }
        }
        wanted.addAll(required);
        return wanted.isEmpty() && !tokens ? null : new BodyNeeds(required, wanted, tokens);
    }

    /** Returns the plans that might apply to the request, but cannot be evaluated without its body. */
    Stream<Plan> blind(Request request) {
        return meeting(request).filter(entry -> entry.isBlindTo(request)).map(BodyRule::plan);
    }

    boolean isBlind(Charge charge) {
        BodyRule entry = byName.get(charge.rule().name());
        return entry != null && entry.isBlindTo(charge.request());
    }

    /** Whether reading the body could change the charge. */
    boolean mayChange(Charge charge) {
        BodyRule entry = byName.get(charge.rule().name());
        return entry != null && entry.usesFor(charge.request()).findAny().isPresent();
    }
}
