package dev.sluice.server.explain;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.sluice.engine.Explanation;
import dev.sluice.engine.Explanation.Finding;
import dev.sluice.engine.Explanation.Hit;
import dev.sluice.engine.Explanation.Miss;
import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Reading;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.http.Problem;
import dev.sluice.rules.Overridable;
import dev.sluice.rules.Rule;
import dev.sluice.rules.limit.Limit;
import dev.sluice.support.time.Micros;
import java.time.Instant;

/** An explanation as JSON, for the command, the admin API and the dashboard. */
public final class ExplanationJson {
    private ExplanationJson() {}

    public static ObjectNode of(Explanation explanation) {
        Decision decision = explanation.decision();
        ObjectNode json = JsonNodeFactory.instance.objectNode().put("allowed", decision.allowed());
        if (!decision.allowed()) {
            Problem problem = Problem.of(decision);
            json.put("status", problem.status()).put("message", problem.cause());
        }
        if (decision.verdict() == Verdict.REFUSED) {
            json.put("refusedBy", decision.refusing().rule().name());
        }
        if (!decision.failed() && decision.waitMicros() != Micros.NEVER) {
            json.put("retryAfterMs", decision.allowed() ? 0 : Micros.ceilMillis(decision.waitMicros()));
        }
        ArrayNode rules = json.put("local", decision.local()).putArray("rules");
        for (Finding finding : explanation.findings()) {
            ObjectNode rule =
                    rules.addObject().put("rule", finding.rule().name()).put("matches", finding instanceof Hit);
            if (finding instanceof Miss miss) {
                rule.put("failed", miss.attribute()).put("reason", miss.reason());
            } else {
                describe((Hit) finding, rule);
            }
            if (explanation.countsRefusal(finding)) {
                rule.put("countsRefusal", true);
            }
        }
        return json;
    }

    private static void describe(Hit hit, ObjectNode json) {
        Charge charge = hit.charge();
        Rule rule = hit.rule();
        rule.per().identity(charge.request()).forEach(json.putObject("counter")::put);
        json.put("id", charge.key().toString())
                .put("shadow", rule.spec().shadow())
                .put("cost", charge.cost())
                .put("money", rule.metering().isMoney())
                .put("auto", rule.metering().auto())
                .put("fits", hit.fits())
                .put("queues", charge.hasQueue())
                .put("unreadable", hit.readings().isEmpty() && !charge.limits().isEmpty());
        ArrayNode limits = json.putArray("limits");
        for (Reading reading : hit.readings()) {
            Limit limit = reading.limit();
            // An automatic limit that is open has no count, and so no remainder either.
            boolean open = rule.metering().auto() && limit.count() == Limit.OPEN;
            limits.addObject()
                    .put("limit", rule.describe(limit))
                    .put("count", open ? null : limit.count())
                    .put("burst", open ? null : limit.burst())
                    .put("windowMs", limit.windowMicros() / Micros.MILLI)
                    .put("month", limit.windowMicros() == Limit.MONTH)
                    .put("remaining", open ? null : reading.remaining())
                    .put("used", reading.used())
                    .put("resetMs", Micros.ceilMillis(reading.resetMicros()));
        }
        ArrayNode overrides = json.putArray("overrides");
        addOverride(overrides, "limits", rule.terms().limits(), hit);
        addOverride(overrides, "cost", rule.terms().cost(), hit);
        addOverride(overrides, "resets", rule.terms().resets(), hit);
    }

    private static void addOverride(ArrayNode overrides, String part, Overridable<?> values, Hit hit) {
        hit.requests().stream()
                .flatMap(request -> values.overrideFor(request).stream())
                .distinct()
                .forEach(override -> {
                    String match = override.match().text();
                    long end = override.endMicros();
                    String until = end == Micros.NEVER
                            ? null
                            : Instant.ofEpochSecond(end / Micros.SECOND).toString();
                    overrides
                            .addObject()
                            .put("sets", part)
                            .put("match", match.isEmpty() ? "everyone" : match)
                            .put("until", until);
                });
    }
}
