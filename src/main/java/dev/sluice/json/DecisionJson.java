package dev.sluice.json;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import dev.sluice.core.Algorithm;
import dev.sluice.core.Clock;
import dev.sluice.core.Micros;
import dev.sluice.core.Reading;
import dev.sluice.decision.AppliedLimit;
import dev.sluice.decision.Decision;
import dev.sluice.rules.Rule;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import org.jspecify.annotations.Nullable;

/** Writes a decision that did not fail as JSON. */
public final class DecisionJson {
    private static final JsonFactory JSON = new JsonFactory();

    private DecisionJson() {}

    public static byte[] of(Decision decision, Clock clock) {
        return of(decision, null, clock);
    }

    public static byte[] of(Decision decision, @Nullable String permit, Clock clock) {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream(256);
        try (JsonGenerator json = JSON.createGenerator(bytes)) {
            json.writeStartObject();
            json.writeBooleanField("allowed", decision.allowed());
            if (!decision.allowed()) {
                Rule rule = decision.refusing().rule();
                json.writeStringField("refusedBy", rule.name());
                json.writeNumberField("status", rule.refusal().status());
                json.writeStringField("message", rule.refusal().message());
            } else if (permit != null) {
                json.writeStringField("permit", permit);
            }
            if (decision.waitMicros() != Micros.NEVER) {
                json.writeNumberField("retryAfterMs", Micros.ceilMillis(decision.waitMicros()));
            }
            json.writeArrayFieldStart("limits");
            for (AppliedLimit limit : decision.limits()) {
                Reading reading = limit.reading();
                json.writeStartObject();
                json.writeStringField("rule", limit.rule().name());
                json.writeNumberField("limit", reading.limit().count());
                json.writeNumberField("windowMs", limit.lengthMicros(clock) / Micros.MILLI);
                json.writeNumberField("remaining", reading.remaining());
                json.writeNumberField("resetMs", Micros.ceilMillis(reading.resetMicros()));
                json.writeNumberField("used", reading.used());
                if (limit.rule().spec().algorithm() == Algorithm.FIXED_WINDOW) {
                    json.writeStringField("periodEnd", limit.periodEnd(clock).toString());
                }
                json.writeEndObject();
            }
            json.writeEndArray();
            json.writeEndObject();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return bytes.toByteArray();
    }
}
