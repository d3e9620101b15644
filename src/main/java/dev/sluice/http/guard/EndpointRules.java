package dev.sluice.http.guard;

import static java.util.Objects.requireNonNull;

import dev.sluice.rules.Rule;
import dev.sluice.rules.file.CodeRule;
import dev.sluice.rules.file.InvalidRulesException;
import dev.sluice.rules.request.Request;
import dev.sluice.support.text.Words;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Turns the limits of an application's annotations into rules, and selects the one for each request. */
final class EndpointRules {
    private record Known(CodeRule rule, Set<String> only) {}

    private final Map<String, Known> byId = new ConcurrentHashMap<>();
    private final Set<String> names = new HashSet<>();
    private final Consumer<List<CodeRule>> enforce;
    private final @Nullable String application;

    /** {@code application} keeps these counters apart from those of others. It is null if it is needed but not known. */
    EndpointRules(Consumer<List<CodeRule>> enforce, @Nullable String application) {
        this.enforce = enforce;
        this.application = application;
    }

    /** Throws {@link InvalidRulesException} for a mistake in an annotation. */
    synchronized void register(Collection<Endpoint> endpoints) {
        Map<String, Known> fresh = new LinkedHashMap<>();
        // Those with limits come first, because the others only refer to them.
        for (Endpoint endpoint : endpoints.stream()
                .filter(each -> !each.followsRulesFile())
                .sorted(Comparator.comparing((Endpoint each) -> each.limits().isEmpty())
                        .thenComparing(Endpoint::id))
                .toList()) {
            Known known = byId.getOrDefault(endpoint.id(), fresh.get(endpoint.id()));
            if (known == null) {
                CodeRule rule = rule(endpoint);
                fresh.put(endpoint.id(), new Known(rule, Set.of(rule.name())));
            } else if (!endpoint.limits().isEmpty()
                    && !endpoint.limits().equals(known.rule().limits())) {
                throw mistake("Two @RateLimited named " + Words.quote(endpoint.name()) + " have different limits");
            }
        }
        if (!fresh.isEmpty()) {
            enforce.accept(fresh.values().stream().map(Known::rule).toList());
            byId.putAll(fresh);
        }
    }

    private CodeRule rule(Endpoint endpoint) {
        if (endpoint.limits().isEmpty()) {
            throw mistake("No @RateLimited named " + Words.quote(endpoint.name()) + " gives its limits");
        } else if (application == null) {
            throw mistake(
                    "On Redis, a @RateLimited with limits needs the application's name, which keeps its counters apart"
                            + " from those of other applications. Set spring.application.name or quarkus.application.name");
        }
        String start = endpoint.name().substring(0, Math.min(endpoint.name().length(), Rule.MAX_NAME_LENGTH - 10));
        String name = start;
        for (int number = 2; !names.add(name); number++) {
            name = start + "-" + number;
        }
        return new CodeRule(name, application + "\t" + endpoint.id(), endpoint.limits());
    }

    private static InvalidRulesException mistake(String cause) {
        return new InvalidRulesException(List.of(cause));
    }

    /** The request with only the endpoint's own rule to meet, if it has one. */
    Request select(Endpoint endpoint, Request request) {
        if (endpoint.followsRulesFile()) {
            return request;
        } else if (!byId.containsKey(endpoint.id())) {
            register(List.of(endpoint));
        }
        Known known = requireNonNull(byId.get(endpoint.id()));
        return request.copy().set(CodeRule.SELECTOR, known.rule().name()).onlyRules(known.only());
    }
}
