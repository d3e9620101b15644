package dev.sluice.server.admin;

import dev.sluice.engine.Limiter;
import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Reading;
import dev.sluice.engine.stats.Outcome;
import dev.sluice.engine.stats.RuleStats;
import dev.sluice.http.Problem;
import dev.sluice.http.vertx.Answers;
import dev.sluice.http.vertx.VertxRequester;
import dev.sluice.rules.Rule;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.Limit;
import dev.sluice.server.check.DecisionJson;
import dev.sluice.store.shared.StoreUnavailableException;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.Micros;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import io.vertx.ext.web.RoutingContext;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Looks counters up and resets them. */
final class Counters {
    private static final Problem NOT_RESET = new Problem(
            503,
            "The store is unavailable, so the shared counter was not reset. Only this node's own count was cleared");

    /** Each rule costs a read of the store, and the dashboard asks every second. */
    private static final int MAX_RULES = 1_000;

    /** A counter's charge, and the remembered attributes that went into it. */
    private record Guess(Charge charge, Map<String, String> remembered) {}

    private final Limiter limiter;
    private final Clock clock;

    Counters(Limiter limiter, Clock clock) {
        this.limiter = limiter;
        this.clock = clock;
    }

    void read(RoutingContext http) {
        Charge charge = named(CounterQuery.of(http));
        VertxRequester.of(http).await(limiter.inspect(charge), http::fail, peek -> {
            if (peek.failed()) {
                Answers.send(Problem.of(peek), http.response());
            } else {
                JsonObject json = new JsonObject(Buffer.buffer(DecisionJson.of(peek, clock)));
                AdminRoutes.send(
                        http,
                        json.put("rule", charge.rule().name())
                                .put("local", peek.local())
                                .toBuffer());
            }
        });
    }

    void reset(RoutingContext http) {
        VertxRequester.of(http)
                .await(
                        limiter.reset(named(CounterQuery.of(http))),
                        failure -> Answers.send(
                                StoreUnavailableException.isCauseOf(failure) ? NOT_RESET : Problem.of(failure),
                                http.response()),
                        done -> {
                            var unused = http.response().setStatusCode(204).end();
                        });
    }

    /** A missing attribute is refused, because a typing mistake would otherwise quietly pick another counter. */
    private Charge named(CounterQuery query) {
        String name = query.rule();
        if (name == null) {
            throw new BadInputException("Name the rule, as in ?rule=search&client=ana");
        }
        Rule rule = limiter.rules().rule(name);
        String attribute = query.lacks(rule.per()).findFirst().orElse(null);
        if (query.counter() == null && attribute != null) {
            throw new BadInputException("The rule counts per " + attribute + ": add &" + attribute
                    + "=, with no value for requests that lack it");
        }
        return guess(rule, query, query.counter()).charge();
    }

    private Guess guess(Rule rule, CounterQuery query, @Nullable CounterKey counter) {
        CounterKey key = counter != null
                ? counter
                : limiter.charge(rule.name(), query.request(Map.of())).key();
        Map<String, String> remembered = limiter.statistics().recentAttributes().of(rule.spec(), key);
        Charge charge = limiter.charge(rule.name(), query.request(remembered));
        return new Guess(charge.withKey(key), remembered);
    }

    /** Where one client stands under every rule that can apply to it. This blocks. */
    JsonObject lookUp(CounterQuery query) {
        RuleSet rules = limiter.rules();
        String name = query.rule();
        Rule picked = name == null || query.counter() == null ? null : rules.rule(name);
        Predicate<Rule> sharesTheId = rule ->
                picked != null && rule.per().attributes().equals(picked.per().attributes());
        // The counter's id stands for a name that the query cannot give, such as a credential.
        boolean hidden = picked != null && !query.names(picked.per());
        List<Guess> guesses = rules.rules().stream()
                .filter(rule -> sharesTheId.test(rule) || query.names(rule.per()))
                .sorted(Comparator.comparingLong(rule -> -traffic(rule)))
                .map(rule -> guess(rule, query, sharesTheId.test(rule) ? query.counter() : null))
                .filter(guess -> guess.charge().rule().equals(picked)
                        || guess.charge().rule().mayApplyTo(guess.charge().request()))
                .toList();
        List<CompletableFuture<Decision>> peeks = guesses.stream()
                .limit(MAX_RULES)
                .map(guess -> limiter.inspect(guess.charge()))
                .toList();
        JsonArray counters = new JsonArray();
        for (int i = 0; i < peeks.size(); i++) {
            Charge charge = guesses.get(i).charge();
            Decision peek = peeks.get(i).join();
            boolean used = peek.readings().stream().anyMatch(reading -> reading.used() > 0);
            if (used
                    || charge.rule().equals(picked)
                    || (!hidden && charge.rule().scope().match().test(charge.request()))) {
                counters.add(standing(guesses.get(i), query, peek).put("used", used));
            }
        }
        return new JsonObject().put("counters", counters).put("unchecked", guesses.size() - peeks.size());
    }

    private long traffic(Rule rule) {
        RuleStats stats = limiter.statistics().byRule().get(rule.name());
        return stats == null ? 0 : stats.count(Outcome.ALLOWED) + stats.count(Outcome.REFUSED);
    }

    private JsonObject standing(Guess guess, CounterQuery query, Decision peek) {
        Charge charge = guess.charge();
        Rule rule = charge.rule();
        Map<String, String> remembered = new TreeMap<>(guess.remembered());
        remembered.keySet().removeAll(query.parameters().keySet());
        return new JsonObject()
                .put("rule", rule.name())
                .put("id", charge.key().toString())
                .put("counter", rule.per().identity(charge.request()))
                .put("remembered", remembered)
                .put(
                        "unknown",
                        Stream.concat(
                                        rule.secretSelectors().stream().filter(name -> !query.gives(name)),
                                        rule.selectors().stream()
                                                .filter(name -> !remembered.containsKey(name)
                                                        && charge.request().get(name) == null))
                                .toList())
                .put("allowed", peek.allowed())
                .put(
                        "unreadable",
                        peek.failed()
                                || (peek.readings().isEmpty()
                                        && !charge.limits().isEmpty()))
                .put("local", peek.local())
                .put("limits", peek.readings().stream().map(this::limit).toList());
    }

    private JsonObject limit(Reading reading) {
        Limit limit = reading.limit();
        return new JsonObject()
                .put("count", limit.count())
                .put("burst", limit.burst())
                .put("windowMs", limit.windowMicros() / Micros.MILLI)
                .put("month", limit.windowMicros() == Limit.MONTH)
                .put("remaining", reading.remaining())
                .put("used", reading.used())
                .put("resetMs", Micros.ceilMillis(reading.resetMicros()));
    }
}
