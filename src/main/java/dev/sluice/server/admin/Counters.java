package dev.sluice.server.admin;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.engine.Limiter;
import dev.sluice.engine.decision.Charge;
import dev.sluice.http.Problem;
import dev.sluice.http.vertx.Answers;
import dev.sluice.http.vertx.VertxRequester;
import dev.sluice.rules.Rule;
import dev.sluice.rules.limit.Limit;
import dev.sluice.server.decision.DecisionJson;
import dev.sluice.store.shared.StoreUnavailableException;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.time.Clock;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.json.JsonObject;
import io.vertx.ext.web.RoutingContext;

/** Reads single counters, and resets them. */
record Counters(Limiter limiter, Clock clock) {
    private static final Problem NOT_RESET = new Problem(
            503,
            "The store is unavailable, so the shared counter was not reset. Only this node's own count was cleared");

    void read(RoutingContext http) {
        Charge charge = named(CounterQuery.of(http));
        VertxRequester.of(http).await(limiter.inspector().read(charge), http::fail, peek -> {
            if (peek.failed()) {
                Answers.send(Problem.of(peek), http.response());
            } else {
                JsonObject json = new JsonObject(Buffer.buffer(DecisionJson.of(peek, clock)));
                json.put("rule", charge.rule().name()).put("local", peek.local());
                if (charge.rule().metering().auto()) {
                    json.getJsonArray("limits").forEach(limit -> markIfOpen((JsonObject) limit));
                }
                AdminRoutes.send(http, json.toBuffer());
            }
        });
    }

    /** An automatic limit that is open has no count, and so no remainder either. */
    private static void markIfOpen(JsonObject limit) {
        if (limit.getLong("limit") == Limit.OPEN) {
            limit.putNull("limit").putNull("remaining");
        }
    }

    void reset(RoutingContext http) {
        VertxRequester.of(http)
                .await(
                        limiter.inspector().reset(named(CounterQuery.of(http))),
                        failure -> Answers.send(
                                StoreUnavailableException.isCauseOf(failure) ? NOT_RESET : Problem.of(failure),
                                http.response()),
                        done -> {
                            var unused = http.response().setStatusCode(204).end();
                        });
    }

    /**
     * Finds the counter that the query names. A missing attribute is an error, because a typo would otherwise silently
     * select another counter.
     */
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
        Charge charge = limiter.inspector().charge(name, query.request());
        return charge.onKey(requireNonNullElse(query.counter(), charge.key()));
    }
}
