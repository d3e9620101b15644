package dev.sluice.engine.stats;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.ChargeLists;
import dev.sluice.engine.decision.Decision;
import dev.sluice.rules.Attributes;
import dev.sluice.rules.Rule;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.Terms;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.match.Condition;
import dev.sluice.rules.match.Fingerprint;
import dev.sluice.rules.request.CaseFolding;
import dev.sluice.rules.request.Paths;
import dev.sluice.rules.request.Request;
import dev.sluice.support.text.BadInputException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A refused request as it is remembered, without its credentials.
 *
 * @param rule the rule that refused it
 * @param attributes has a {@link Fingerprint} in place of each credential
 * @param likenesses what each credential looks like to the wildcards of the rules, if it matches any
 * @param counters the counter that it met under each rule, because one that is named by a credential cannot be worked out again
 * @param cost is negative unless the caller gave one
 * @param untilMicros when its wait ends, on the wall clock like {@code atMicros}
 */
public record RefusedRequest(
        String rule,
        Map<String, String> attributes,
        Map<String, String> likenesses,
        Map<String, CounterKey> counters,
        long cost,
        long atMicros,
        long untilMicros) {
    private static final int MAX_VALUE_LENGTH = 1_024;
    private static final int MAX_PARTS = 64;

    static RefusedRequest of(Charge refusing, Decision decision, RuleSet rules, long atMicros, long untilMicros) {
        Request request = refusing.request();
        List<Charge> met = Stream.of(List.of(refusing), decision.receipts(), decision.unanswered())
                .flatMap(List::stream)
                .limit(MAX_PARTS)
                .toList();
        RefusedRequest refused = new RefusedRequest(
                refusing.rule().name(),
                new TreeMap<>(),
                new TreeMap<>(),
                new LinkedHashMap<>(),
                request.estimate(),
                atMicros,
                untilMicros);
        met.forEach(charge -> refused.counters.putIfAbsent(charge.rule().name(), charge.key()));
        for (Set<String> names : List.of(Attributes.BUILT_IN, rules.usage().attributes())) {
            for (String name : names) {
                String value = refused.attributes.size() < MAX_PARTS ? valueOf(name, request) : null;
                if (value != null && rules.attributes().mayBeSecret(name)) {
                    refused.attributes.put(name, fingerprint(name, value, met));
                    Fingerprint.likeness(name, value, met.stream().flatMap(RefusedRequest::decisive))
                            .ifPresent(likeness -> refused.likenesses.put(name, likeness));
                } else if (value != null) {
                    refused.attributes.put(name, value.substring(0, Math.min(value.length(), MAX_VALUE_LENGTH)));
                }
            }
        }
        return refused;
    }

    /** A password could be guessed from its hash. So it gets none, unless a counter is named by it and has that hash anyway. */
    private static String fingerprint(String name, String value, List<Charge> met) {
        if (!CaseFolding.lower(name).contains("password")
                && !value.regionMatches(true, 0, "Basic ", 0, "Basic ".length())) {
            return Fingerprint.of(Attributes.hint(value), value);
        }
        boolean counted =
                ChargeLists.any(met, charge -> charge.rule().per().attributes().contains(name));
        return Fingerprint.of(Attributes.hint(""), counted ? value : "");
    }

    private static @Nullable String valueOf(String name, Request request) {
        try {
            String path = name.equals(Request.PATH) ? request.path() : null;
            return path != null
                    ? Paths.escape(path)
                    : name.equals(Request.IP) ? Objects.toString(request.address(), null) : request.get(name);
        } catch (BadInputException ambiguous) {
            // No rule that the request met has looked at it, or the answer would have been 400.
            return null;
        }
    }

    /** The conditions of the overrides that have set the charge's terms. */
    private static Stream<Condition> decisive(Charge charge) {
        Terms terms = charge.rule().terms();
        return Stream.of(terms.limits(), terms.cost(), terms.resets())
                .flatMap(part -> part.overrideFor(charge.request()).stream())
                .flatMap(override -> override.match().conditions().stream());
    }

    /** The request again, in a form that the overrides of these rules judge as they would the original. */
    public Request request(RuleSet rules) {
        Request request = cost < 0 ? new Request() : new Request().costing(Math.min(cost, Limit.MAX_COUNT));
        attributes.forEach((name, value) -> {
            if (rules.attributes().mayBeSecret(name) && Fingerprint.isOne(value)) {
                Stream<Condition> conditions = rules.rules().stream()
                        .flatMap(Rule::overrideMatches)
                        .flatMap(match -> match.conditions().stream());
                Fingerprint.standIn(request, name, value, likenesses.get(name), conditions);
            } else {
                request.set(name, value);
            }
        });
        return request;
    }

    /** The id of the counter that refused it. */
    public String id() {
        return String.valueOf(counters.get(rule));
    }

    /**
     * Scores the request for a search: 2 if the text is one of its values, 1 if it is a part of one, and else 0. Letter
     * case and accents do not matter.
     */
    private int relevance(String text) {
        String folded = CaseFolding.foldAccents(text);
        String hash = "#" + CounterKey.of(text);
        return Stream.concat(Stream.of(rule), attributes.values().stream())
                .mapToInt(value -> {
                    boolean secret = Fingerprint.isOne(value);
                    String shown = CaseFolding.foldAccents(secret ? Fingerprint.hint(value) : value);
                    return shown.equals(folded) || (secret && value.endsWith(hash))
                            ? 2
                            : shown.contains(folded) ? 1 : 0;
                })
                .reduce(text.equals(id()) ? 2 : 0, Math::max);
    }

    /** Those of the requests that the text finds, with the closest matches and then the longest waits first. */
    public static Stream<RefusedRequest> search(Stream<RefusedRequest> all, String text) {
        return all.map(refused -> Map.entry(refused, refused.relevance(text)))
                .filter(scored -> scored.getValue() > 0)
                .sorted(Map.Entry.<RefusedRequest, Integer>comparingByValue()
                        .thenComparingLong(scored -> scored.getKey().untilMicros())
                        .reversed())
                .map(Map.Entry::getKey);
    }

    /** An estimate of the memory that it takes. */
    long bytes() {
        long characters = attributes.values().stream().mapToInt(String::length).sum();
        return 400 + 100L * (attributes.size() + counters.size()) + 2 * characters;
    }
}
