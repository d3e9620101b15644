package dev.sluice.server.check;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import dev.sluice.engine.batch.AppliedLimit;
import dev.sluice.engine.batch.Decision;
import dev.sluice.engine.decision.Reading;
import dev.sluice.rules.Rule;
import dev.sluice.rules.limit.Algorithm;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.Micros;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Writes a decision that did not fail as JSON. Its shape is fixed, and a general generator would cost as much as the decision. */
public final class DecisionJson {
    private DecisionJson() {}

    public static byte[] of(Decision decision, Clock clock) {
        return of(decision, null, clock);
    }

    public static byte[] of(Decision decision, @Nullable String permit, Clock clock) {
        StringBuilder json = new StringBuilder(224).append("{\"allowed\":").append(decision.allowed());
        if (!decision.allowed()) {
            Rule rule = decision.refusing().rule();
            text(json.append(",\"refusedBy\":"), rule.name())
                    .append(",\"status\":")
                    .append(rule.refusal().status());
            text(json.append(",\"message\":"), rule.refusal().message());
        } else if (permit != null) {
            text(json.append(",\"permit\":"), permit);
        }
        if (decision.waitMicros() != Micros.NEVER) {
            json.append(",\"retryAfterMs\":").append(Micros.ceilMillis(decision.waitMicros()));
        }
        json.append(",\"limits\":[");
        List<AppliedLimit> limits = decision.limits();
        for (int i = 0; i < limits.size(); i++) {
            limit(i == 0 ? json : json.append(','), limits.get(i), clock);
        }
        return json.append("]}").toString().getBytes(UTF_8);
    }

    private static void limit(StringBuilder json, AppliedLimit limit, Clock clock) {
        Reading reading = limit.reading();
        text(json.append("{\"rule\":"), limit.rule().name())
                .append(",\"limit\":")
                .append(reading.limit().count())
                .append(",\"windowMs\":")
                .append(limit.lengthMicros(clock) / Micros.MILLI)
                .append(",\"remaining\":")
                .append(reading.remaining())
                .append(",\"resetMs\":")
                .append(Micros.ceilMillis(reading.resetMicros()))
                .append(",\"used\":")
                .append(reading.used());
        if (limit.rule().spec().algorithm() == Algorithm.FIXED_WINDOW) {
            text(json.append(",\"periodEnd\":"), limit.periodEnd(clock).toString());
        }
        json.append('}');
    }

    private static StringBuilder text(StringBuilder json, String value) {
        JsonStringEncoder.getInstance().quoteAsString(value, json.append('"'));
        return json.append('"');
    }
}
