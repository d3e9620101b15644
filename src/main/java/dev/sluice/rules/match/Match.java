package dev.sluice.rules.match;

import dev.sluice.rules.request.Request;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Conditions that must all hold, and the same in words. */
public final class Match {
    public static final Match ALL = new Match(List.of(), "");

    private final List<Condition> conditions;
    private final String text;

    /** The condition on the path, if that supplies attributes. */
    private final @Nullable PathCondition capturing;

    public Match(List<Condition> conditions, String text) {
        this.conditions = List.copyOf(conditions);
        this.text = text;
        this.capturing = PathCondition.capturingAmong(conditions);
    }

    /** For people. Long lists of values are cut short. */
    public String text() {
        return text;
    }

    @Override
    public String toString() {
        return text;
    }

    public List<Condition> conditions() {
        return conditions;
    }

    public boolean test(Request request) {
        for (int i = 0; i < conditions.size(); i++) {
            if (!conditions.get(i).test(request)) {
                return false;
            }
        }
        return true;
    }

    public Stream<String> attributes() {
        return conditions.stream().map(Condition::attribute);
    }

    /** The match without its conditions on these attributes. */
    public Match ignoring(Predicate<String> attributes) {
        return new Match(
                conditions.stream()
                        .filter(condition -> !attributes.test(condition.attribute()))
                        .toList(),
                text);
    }

    Match without(Condition condition) {
        return new Match(conditions.stream().filter(other -> other != condition).toList(), text);
    }

    /** The literal values that this match lists for an attribute. */
    public Set<String> literals(String attribute) {
        return Condition.OneOf.among(conditions.stream(), attribute)
                .flatMap(oneOf -> oneOf.values().stream())
                .collect(Collectors.toSet());
    }

    /** The attributes that {@code {name}} segments of the path supply. */
    public Set<String> captures() {
        return capturing == null ? Set.of() : capturing.captures().collect(Collectors.toSet());
    }

    /** The request with those attributes. */
    public Request capture(Request request) {
        return capturing == null ? request : capturing.capture(request);
    }
}
