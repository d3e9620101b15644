package dev.sluice.server.audit;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.sluice.rules.Rule;
import dev.sluice.rules.limit.Limit;
import dev.sluice.support.text.Words;
import dev.sluice.support.time.Micros;
import java.io.IOException;
import java.time.Instant;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Writes pending lines as JSON. Neighbouring lines mostly share their time and their limit, so it reuses those texts. */
final class LineWriter {
    private static final DateTimeFormatter TIME =
            new DateTimeFormatterBuilder().appendInstant(3).toFormatter(Locale.ROOT);

    private long millis = Long.MIN_VALUE;
    private String time = "";
    private @Nullable Rule rule;
    private @Nullable Limit limit;
    private @Nullable String limitText;

    void write(JsonGenerator json, PendingLine line, long wallMicros, long count) throws IOException {
        PendingLine.Subject subject = line.subject;
        json.writeStartObject();
        json.writeStringField("time", time(wallMicros / Micros.MILLI));
        json.writeStringField("outcome", subject.outcome());
        if (subject.fault() != null) {
            json.writeStringField("cause", Words.of(subject.fault()));
        }
        json.writeStringField("rule", subject.rule().name());
        json.writeStringField("limit", describe(subject.rule(), subject.limit()));
        json.writeObjectFieldStart("per");
        for (Map.Entry<String, String> attribute : line.per.entrySet()) {
            json.writeStringField(attribute.getKey(), attribute.getValue());
        }
        json.writeEndObject();
        if (line.counter != null) {
            json.writeStringField("counter", line.counter);
        }
        if (subject.tokenRejected() != null) {
            json.writeStringField("tokenRejected", subject.tokenRejected());
        }
        if (line.traceId != null) {
            json.writeStringField("traceId", line.traceId);
        }
        json.writeNumberField("count", count);
        json.writeEndObject();
        json.writeRaw('\n');
    }

    private String time(long epochMillis) {
        if (epochMillis != millis) {
            millis = epochMillis;
            time = TIME.format(Instant.ofEpochMilli(epochMillis));
        }
        return time;
    }

    private @Nullable String describe(Rule ofRule, @Nullable Limit refusing) {
        if (!ofRule.equals(rule) || !Objects.equals(refusing, limit)) {
            rule = ofRule;
            limit = refusing;
            limitText = refusing == null ? null : ofRule.describe(refusing);
        }
        return limitText;
    }
}
