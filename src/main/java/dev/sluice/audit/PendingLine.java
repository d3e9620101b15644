package dev.sluice.audit;

import dev.sluice.core.Limit;
import dev.sluice.core.Verdict;
import dev.sluice.limiter.stats.Outcome;
import dev.sluice.request.Request;
import dev.sluice.rules.Claim;
import dev.sluice.rules.Rule;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLongFieldUpdater;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** One line of the decision log, which counts repeats until it is written. */
final class PendingLine {

    private static final Pattern TRACEPARENT = Pattern.compile("\\p{XDigit}{2}-(\\p{XDigit}{32})-\\p{XDigit}{16}-");
    private static final int MAX_VALUE_LENGTH = 1_024;
    private static final int OVERHEAD_BYTES = 400;
    private static final AtomicLongFieldUpdater<PendingLine> COUNT =
            AtomicLongFieldUpdater.newUpdater(PendingLine.class, "count");

    /** What the repeats have in common. It holds the counter's key itself, which spares each look-up a read from memory. */
    record Subject(
            String rule,
            long keyHigh,
            long keyLow,
            Outcome outcome,
            Verdict verdict,
            @Nullable Limit limit) {
        @Override
        public int hashCode() {
            return (int) keyHigh + rule.hashCode();
        }

        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof Subject that
                    && keyHigh == that.keyHigh
                    && keyLow == that.keyLow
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

    final Rule rule;
    final Map<String, String> per;
    final @Nullable String traceId;

    @SuppressWarnings("UnusedVariable") // COUNT reads and writes it.
    private volatile long count = 1;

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
        return COUNT.incrementAndGet(this) > 0;
    }

    /** Returns the final count. */
    long close() {
        return COUNT.getAndSet(this, Long.MIN_VALUE);
    }
}
