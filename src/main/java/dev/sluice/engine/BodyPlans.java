package dev.sluice.engine;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Plan;
import dev.sluice.rules.Rule;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.match.Match;
import dev.sluice.rules.match.MatchIndex;
import dev.sluice.rules.request.Request;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The plans whose rules look at a request's body, and the search for those that a request meets apart from its body. */
final class BodyPlans {
    /** {@code except} is null if the rule has none, or if it depends on the body. */
    private record Entry(
            Plan plan,
            Set<String> fields,
            boolean identifies,
            Match match,
            @Nullable Match except) {}

    private final Map<String, Entry> byName;
    private final MatchIndex<Entry> index;

    BodyPlans(RuleSet rules, List<Plan> plans) {
        Set<String> behindTier = rules.bodyFieldsBehind(Request.TIER).collect(Collectors.toSet());
        Function<String, Stream<String>> behind =
                attribute -> attribute.equals(Request.TIER) ? behindTier.stream() : rules.bodyFieldsBehind(attribute);
        Predicate<String> unknown =
                attribute -> behind.apply(attribute).findAny().isPresent();
        List<Entry> entries = plans.stream()
                .filter(plan -> plan.rule().metering().tokens()
                        || plan.rule().attributes().anyMatch(unknown))
                .map(plan -> {
                    Rule rule = plan.rule();
                    Match except = rule.scope().except();
                    return new Entry(
                            plan,
                            rule.attributes().flatMap(behind).collect(Collectors.toSet()),
                            rule.identifyingAttributes().anyMatch(unknown),
                            rule.scope().match().ignoring(unknown),
                            except == null || except.attributes().anyMatch(unknown) ? null : except);
                })
                .toList();
        this.byName = entries.stream()
                .collect(Collectors.toMap(entry -> entry.plan().rule().name(), entry -> entry));
        this.index = new MatchIndex<>(entries, Entry::match);
    }

    boolean isEmpty() {
        return byName.isEmpty();
    }

    private Stream<Entry> meeting(Stream<Request> readings) {
        return readings.flatMap(request -> index.matching(request).stream()
                .filter(entry -> entry.except() == null || !entry.except().test(request)));
    }

    @Nullable
    BodyNeeds needs(Stream<Request> readings) {
        List<Entry> met = meeting(readings).toList();
        return met.isEmpty()
                ? null
                : new BodyNeeds(
                        fields(met.stream().filter(entry -> !entry.plan().spec().shadow())),
                        fields(met.stream()),
                        met.stream()
                                .anyMatch(
                                        entry -> entry.plan().rule().metering().tokens()));
    }

    private static Set<String> fields(Stream<Entry> entries) {
        return entries.flatMap(entry -> entry.fields().stream()).collect(Collectors.toSet());
    }

    /** The plans that might apply if the body were known, and that mean nothing without it. */
    Stream<Plan> blind(Stream<Request> readings) {
        return meeting(readings).filter(Entry::identifies).map(Entry::plan);
    }

    /** Whether the charge means nothing, because its rule matches or counts by a body that nobody has read. */
    boolean isBlind(Charge charge) {
        Entry entry = byName.get(charge.rule().name());
        return entry != null
                && entry.identifies()
                && entry.fields().stream().allMatch(field -> charge.request().get(field) == null);
    }

    /** Whether the charge could be another one once the body has been read. */
    boolean mayChange(Charge charge) {
        Entry entry = byName.get(charge.rule().name());
        return entry != null && !entry.fields().isEmpty();
    }
}
