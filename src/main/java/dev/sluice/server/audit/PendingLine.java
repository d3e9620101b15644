package dev.sluice.server.audit;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.rules.Rule;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.request.Request;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** One line of the decision log that is not yet written. */
final class PendingLine {
    private static final Pattern TRACEPARENT = Pattern.compile("\\p{XDigit}{2}-(\\p{XDigit}{32})-\\p{XDigit}{16}-");

    private static final int OVERHEAD_BYTES = 400;

    /** What the requests of one line have in common, besides their counter. */
    record Subject(
            Rule rule,
            String outcome,
            @Nullable Verdict fault,
            @Nullable Limit limit,
            @Nullable String tokenRejected) {
        /** Returns a 64-bit hash of this subject and the seed. */
        long fingerprint(long seed) {
            long bits = mix(
                    mix(mix(0, seed), outcome.hashCode()),
                    fault == null ? 0 : fault.name().hashCode());
            bits = mix(bits, Objects.hashCode(tokenRejected));
            if (limit != null) {
                bits = mix(mix(mix(bits, limit.count()), limit.windowMicros()), limit.burst());
            }
            for (int i = 0; i < rule.name().length(); i++) {
                bits = mix(bits, rule.name().charAt(i));
            }
            return bits;
        }

        private static long mix(long bits, long more) {
            long product = (bits ^ more) * 0x9e3779b97f4a7c15L;
            return product ^ (product >>> 32);
        }
    }

    final Subject subject;

    /** The index of this line's count in {@link Repeats}. */
    final int place;

    final long micros;

    /** The memory that the line holds. It keeps nothing of the request, whose headers can be long. */
    final long bytes;

    final Map<String, String> per;
    final @Nullable String traceId;

    /** The counter's id, set only if its attributes are unknown, as they are when a permit is settled. */
    final @Nullable String counter;

    PendingLine(Subject subject, Charge charge, int place, long micros) {
        this.place = place;
        this.subject = subject;
        this.micros = micros;
        per = charge.rule().per().identity(charge.request());
        per.replaceAll((name, value) -> JsonLog.cut(value));
        counter = per.isEmpty() && !charge.rule().per().attributes().isEmpty()
                ? charge.key().toString()
                : null;
        long chars = 0;
        for (String value : per.values()) {
            chars += value.length();
        }
        bytes = OVERHEAD_BYTES + 2 * chars;
        String traceparent = charge.request().get(Request.TRACEPARENT);
        Matcher trace = traceparent == null ? null : TRACEPARENT.matcher(traceparent);
        traceId = trace != null && trace.lookingAt() ? trace.group(1) : null;
    }
}
