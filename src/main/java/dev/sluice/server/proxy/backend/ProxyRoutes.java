package dev.sluice.server.proxy.backend;

import dev.sluice.rules.match.Condition;
import dev.sluice.rules.match.Match;
import dev.sluice.rules.match.PathCase;
import dev.sluice.rules.request.CaseFolding;
import dev.sluice.rules.request.Paths;
import dev.sluice.rules.request.Request;
import dev.sluice.support.text.BadInputException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Chooses the route of each request by its host and its path. */
public final class ProxyRoutes {
    /** One host and one path of a route. A host or a path of {@code *} stands for any. */
    private record Choice(String host, String path, Match match, ProxyRoute route) {}

    /** A host counts before a path. Of two patterns, the one with more plain text is the more specific. */
    private static final Comparator<Choice> MOST_SPECIFIC_LAST = Comparator.comparing(
                    (Choice choice) -> !choice.host().contains("*"))
            .thenComparingInt(choice -> plainLength(choice.host()))
            .thenComparingInt(choice -> plainLength(choice.path()))
            .thenComparingInt(
                    choice -> plainLength(choice.path()) - choice.path().length());

    private final List<Choice> choices = new ArrayList<>();
    private final List<ProxyRoute> all = new ArrayList<>();
    private final @Nullable ProxyRoute rest;

    /** {@code rest} takes the requests that match no other route. */
    public ProxyRoutes(@Nullable ProxyRoute rest) {
        this.rest = rest;
        Optional.ofNullable(rest).ifPresent(all::add);
    }

    /** Adds a route during start-up. An empty list matches anything. Throws {@link BadInputException}. */
    public void add(ProxyRoute route, List<String> hosts, List<String> paths) {
        all.add(route);
        for (String host : hosts.isEmpty() ? List.of("*") : hosts) {
            for (String path : paths.isEmpty() ? List.of("/**") : paths) {
                List<Condition> conditions =
                        new ArrayList<>(List.of(Condition.of(Request.PATH, List.of(path.strip()), PathCase.IGNORED)));
                if (!hosts.isEmpty()) {
                    conditions.add(Condition.of(Request.HOST, List.of(host.strip()), PathCase.IGNORED));
                }
                String pattern = CaseFolding.fold(Paths.normalize(path.strip())).replaceAll("\\{[^/]*}", "*");
                add(new Choice(Request.normalHost(host), pattern, new Match(conditions, ""), route));
            }
        }
    }

    private void add(Choice choice) {
        for (Choice other : choices) {
            if (other.host().equals(choice.host()) && other.path().equals(choice.path())) {
                throw new BadInputException("the route " + other.route() + " has the same host and path");
            }
        }
        choices.add(choice);
        choices.sort(MOST_SPECIFIC_LAST.reversed());
    }

    /** The slash before {@code **} does not count, because {@code /a/**} also matches {@code /a}. */
    private static int plainLength(String pattern) {
        return pattern.replace("/**", "").replace("*", "").length();
    }

    /** Returns null if no route takes the request. Throws {@link BadInputException} if that depends on who reads its path. */
    @SuppressWarnings("ReferenceEquality") // Each route is one object.
    public @Nullable ProxyRoute choose(Request request) {
        if (choices.isEmpty()) {
            return rest;
        }
        ProxyRoute route = chooseAsRead(request);
        for (Request reading : request.otherReadings()) {
            if (chooseAsRead(reading) != route) {
                throw new BadInputException("Servers would disagree on which service the request's path is for");
            }
        }
        return route;
    }

    private @Nullable ProxyRoute chooseAsRead(Request request) {
        for (Choice choice : choices) {
            if (choice.match().test(request)) {
                return choice.route();
            }
        }
        return rest;
    }

    public boolean hasNamedRoutes() {
        return !choices.isEmpty();
    }

    public List<ProxyRoute> all() {
        return all;
    }
}
