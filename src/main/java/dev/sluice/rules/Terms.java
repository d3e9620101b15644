package dev.sluice.rules;

import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.match.Match;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What a rule asks of a request: its limits, its cost and its calendar. An override can replace each of them. */
public record Terms(Overridable<List<Limit>> limits, Overridable<Long> cost, Overridable<Resets> resets) {
    /** What one override sets for the requests that it matches. */
    public record Change(
            Match match,
            @Nullable List<Limit> limits,
            @Nullable Long cost,
            @Nullable Resets resets,
            long endMicros) {}

    public Terms(List<Limit> limits, long cost, Resets resets) {
        this(
                new Overridable<>(limits, List.of()),
                new Overridable<>(cost, List.of()),
                new Overridable<>(resets, List.of()));
    }

    /** The terms with these overrides in front of the present ones. */
    public Terms overriddenBy(List<Change> changes) {
        Overridable<Resets> calendars = resets.behind(cases(changes, Change::resets));
        // A client can move between overrides, so every request needs a declared calendar if any has one.
        boolean mixed =
                calendars.base().equals(Resets.NONE) && calendars.values().count() > 1;
        return new Terms(
                limits.behind(cases(changes, Change::limits)),
                cost.behind(cases(changes, Change::cost)),
                mixed ? calendars.withBase(Resets.UTC) : calendars);
    }

    private static <T> List<Overridable.Case<T>> cases(List<Change> changes, Function<Change, @Nullable T> part) {
        return changes.stream()
                .flatMap(change -> Stream.ofNullable(part.apply(change))
                        .map(value -> new Overridable.Case<T>(change.match(), value, change.endMicros())))
                .toList();
    }

    /** Whether any request has a calendar, so that a client's calendar can change. */
    public boolean hasCalendars() {
        return !resets.base().equals(Resets.NONE);
    }

    /** Every window that a request can meet, shortest first. */
    public List<Long> windows() {
        return limits.values()
                .flatMap(List::stream)
                .map(Limit::windowMicros)
                .distinct()
                .sorted()
                .toList();
    }
}
