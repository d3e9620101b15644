package dev.sluice.server.decision;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Reading;
import dev.sluice.rules.Rule;
import dev.sluice.rules.limit.Algorithm;
import dev.sluice.rules.limit.QuotaCalendar;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.Micros;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * Writes a decision as JSON, unless it is a failure. The shape is fixed, so the text is built directly: a general JSON
 * generator would cost as much as the decision.
 */
public final class DecisionJson {
    private DecisionJson() {}

    public static byte[] of(Decision decision, Clock clock) {
        return of(decision, null, clock);
    }

    public static byte[] of(Decision decision, @Nullable String permit, Clock clock) {
        StringBuilder json = new StringBuilder(224).append("{\"allowed\":").append(decision.allowed());
        if (!decision.allowed()) {
            Rule rule = decision.refusing().rule();
            Rule.Refusal refusal = rule.refusalOf(decision.refusing().request());
            text(json.append(",\"refusedBy\":"), rule.name())
                    .append(",\"status\":")
                    .append(refusal.status());
            text(json.append(",\"message\":"), refusal.message());
        } else if (permit != null) {
            // A permit is Base64, which needs no escapes.
            json.append(",\"permit\":\"").append(permit).append('"');
        }
        if (decision.waitMicros() != Micros.NEVER) {
            json.append(",\"retryAfterMs\":").append(Micros.ceilMillis(decision.waitMicros()));
        }
        json.append(",\"limits\":[");
        int start = json.length();
        for (Charge receipt : decision.receipts()) {
            for (Reading reading : receipt.readings()) {
                limit(json.length() == start ? json : json.append(','), receipt, reading, clock);
            }
        }
        return json.append("]}").toString().getBytes(UTF_8);
    }

    private static void limit(StringBuilder json, Charge charge, Reading reading, Clock clock) {
        text(json.append("{\"rule\":"), charge.rule().name())
                .append(",\"limit\":")
                .append(reading.limit().count())
                .append(",\"windowMs\":")
                .append(charge.calendar().lengthMicros(reading.limit().windowMicros(), clock) / Micros.MILLI)
                .append(",\"remaining\":")
                .append(reading.remaining())
                .append(",\"resetMs\":")
                .append(Micros.ceilMillis(reading.resetMicros()))
                .append(",\"used\":")
                .append(reading.used());
        if (charge.rule().spec().algorithm() == Algorithm.FIXED_WINDOW) {
            text(
                    json.append(",\"periodEnd\":"),
                    periodEnd(charge.calendar(), reading, clock.wallMicros()).toString());
        }
        json.append('}');
    }

    /** When the count of a fixed window starts over. */
    private static Instant periodEnd(QuotaCalendar calendar, Reading reading, long wallMicros) {
        long window = reading.limit().windowMicros();
        long end = calendar.period(window, wallMicros).endMicros();
        if (calendar.declared() && reading.resetMicros() > 0 && QuotaCalendar.followsZone(window)) {
            // After a calendar change only the store knows when the period ends, so use its reset time. Rounding
            // removes any clock skew.
            long late = wallMicros + reading.resetMicros() + QuotaCalendar.STEP_MICROS / 2;
            end = late - late % QuotaCalendar.STEP_MICROS;
        }
        return Instant.ofEpochMilli(end / Micros.MILLI);
    }

    private static StringBuilder text(StringBuilder json, String value) {
        JsonStringEncoder.getInstance().quoteAsString(value, json.append('"'));
        return json.append('"');
    }
}
