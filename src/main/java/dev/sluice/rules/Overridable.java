package dev.sluice.rules;

import dev.sluice.rules.match.Match;
import dev.sluice.rules.match.MatchIndex;
import dev.sluice.rules.request.Request;
import dev.sluice.support.time.Micros;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** A rule's {@code limits}, {@code cost} or {@code resets}: the value of the first override that matches, else the rule's own. */
public final class Overridable<T> {
    /** {@code endMicros} is a time on the wall clock, or {@link Micros#NEVER}. */
    public record Case<T>(Match match, T value, long endMicros) {}

    private final T base;
    private final List<Case<T>> cases;
    private final MatchIndex<Case<T>> index;

    public Overridable(T base, List<Case<T>> cases) {
        this.base = base;
        this.cases = List.copyOf(cases);
        this.index = new MatchIndex<>(cases, Case::match);
    }

    Overridable<T> behind(List<Case<T>> first) {
        return first.isEmpty()
                ? this
                : new Overridable<>(
                        base, Stream.concat(first.stream(), cases.stream()).toList());
    }

    Overridable<T> withBase(T other) {
        return new Overridable<>(other, cases);
    }

    public T valueFor(Request request) {
        Case<T> first = cases.isEmpty() ? null : index.first(request);
        return first == null ? base : first.value();
    }

    /** The override that {@link #valueFor} follows, if there is one. */
    public Optional<Case<T>> overrideFor(Request request) {
        return Optional.ofNullable(index.first(request));
    }

    /** The value once the overrides that end by this time have ended. */
    T valueAt(Request request, long wallMicros) {
        return index.matching(request).stream()
                .filter(override -> override.endMicros() > wallMicros)
                .map(Case::value)
                .findFirst()
                .orElse(base);
    }

    /** The ends of those of the request's overrides that have one. */
    LongStream ends(Request request) {
        return index.matching(request).stream().mapToLong(Case::endMicros).filter(end -> end != Micros.NEVER);
    }

    Stream<String> describe(Function<T, String> words) {
        return cases.stream().map(override -> override.match().text() + ": " + words.apply(override.value()));
    }

    /** The attributes that the overrides match on. */
    Stream<String> attributes() {
        return matches().flatMap(Match::attributes);
    }

    Stream<Match> matches() {
        return cases.stream().map(Case::match);
    }

    public T base() {
        return base;
    }

    /** The rule's own value, then each override's. */
    public Stream<T> values() {
        return Stream.concat(Stream.of(base), cases.stream().map(Case::value));
    }
}
