package dev.sluice.audit;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.sluice.core.CounterKey;
import dev.sluice.core.Limit;
import dev.sluice.core.Micros;
import dev.sluice.core.Verdict;
import dev.sluice.limiter.stats.Outcome;
import dev.sluice.request.Request;
import dev.sluice.rules.Claim;
import dev.sluice.rules.Rule;
import dev.sluice.util.Words;
import java.io.IOException;
import java.time.Instant;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** One line of the decision log, which counts repeats until it is written. */
final class PendingLine {
    private static final DateTimeFormatter TIME =
            new DateTimeFormatterBuilder().appendInstant(3).toFormatter(Locale.ROOT);
    private static final Pattern TRACEPARENT = Pattern.compile("\\p{XDigit}{2}-(\\p{XDigit}{32})-\\p{XDigit}{16}-");
    private static final int MAX_VALUE_LENGTH = 1_024;
    private static final int OVERHEAD_BYTES = 400;

    /** What the repeats have in common. */
    record Subject(
            String rule,
            CounterKey counter,
            Outcome outcome,
            Verdict verdict,
            @Nullable Limit limit) {
        @Override
        public int hashCode() {
            return counter.hashCode() + rule.hashCode();
        }

        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof Subject that
                    && counter.equals(that.counter)
                    && rule.equals(that.rule)
                    && outcome == that.outcome
                    && verdict == that.verdict
                    && Objects.equals(limit, that.limit);
        }
    }

    final Subject subject;
    final long micros;

    /** The memory that the line holds. It keeps nothing of the request, whose headers can be long. */
    final long bytes;

    private final Rule rule;
    private final Map<String, String> per;
    private final @Nullable String traceId;
    private final AtomicLong count = new AtomicLong(1);

    PendingLine(Subject subject, Claim claim, long micros) {
        this.subject = subject;
        this.micros = micros;
        rule = claim.rule();
        per = rule.per().identity(claim.request());
        per.replaceAll((name, value) ->
                value.length() > MAX_VALUE_LENGTH ? value.substring(0, MAX_VALUE_LENGTH) + "…" : value);
        long chars = 0;
        for (String value : per.values()) {
            chars += value.length();
        }
        bytes = OVERHEAD_BYTES + 2 * chars;
        String traceparent = claim.request().get(Request.TRACEPARENT);
        Matcher trace = traceparent == null ? null : TRACEPARENT.matcher(traceparent);
        traceId = trace != null && trace.lookingAt() ? trace.group(1) : null;
    }

    /** Returns false if the line has been closed. */
    boolean repeat() {
        return count.incrementAndGet() > 0;
    }

    /** Returns the final count. */
    long close() {
        return count.getAndSet(Long.MIN_VALUE);
    }

    void write(JsonGenerator json, long repeats) throws IOException {
        json.writeStartObject();
        json.writeStringField("time", TIME.format(Instant.ofEpochMilli(micros / Micros.MILLI)));
        json.writeStringField("outcome", subject.outcome().label());
        if (subject.outcome() == Outcome.FAILED) {
            json.writeStringField("cause", Words.of(subject.verdict()));
        }
        json.writeStringField("rule", subject.rule());
        json.writeStringField("limit", subject.limit() == null ? null : rule.describe(subject.limit()));
        json.writeObjectFieldStart("per");
        for (Map.Entry<String, String> attribute : per.entrySet()) {
            json.writeStringField(attribute.getKey(), attribute.getValue());
        }
        json.writeEndObject();
        if (traceId != null) {
            json.writeStringField("traceId", traceId);
        }
        json.writeNumberField("count", repeats);
        json.writeEndObject();
        json.writeRaw('\n');
    }
}
