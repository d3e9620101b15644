package dev.sluice.http;

import dev.sluice.core.Clock;
import dev.sluice.core.Micros;
import dev.sluice.core.Reading;
import dev.sluice.core.Result;
import dev.sluice.decision.AppliedLimit;
import dev.sluice.decision.Decision;
import dev.sluice.util.BadInputException;
import dev.sluice.util.Words;
import io.vertx.core.http.HttpHeaders;
import java.util.List;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** Writes the headers that tell a client where it stands. */
public final class LimitHeaders {
    /** A family of header names. */
    private enum Dialect {
        DRAFT_12,
        DRAFT_11,
        LEGACY,
        NONE
    }

    // The server copies "optimized" text in one piece, where it would write a string a byte at a time.
    private static final CharSequence CACHE_CONTROL = HttpHeaders.createOptimized("Cache-Control");
    private static final CharSequence NO_STORE = HttpHeaders.createOptimized("no-store");
    private static final CharSequence RETRY_AFTER = HttpHeaders.createOptimized("Retry-After");
    private static final CharSequence POLICY = HttpHeaders.createOptimized("RateLimit-Policy");
    private static final CharSequence STANDING = HttpHeaders.createOptimized("RateLimit");

    private final @Nullable Policy[] policies = new Policy[1_024];

    private final boolean draft12;
    private final boolean draft11;
    private final boolean legacy;
    private final Clock clock;

    /** Throws {@link BadInputException} for a name that is not that of a dialect. */
    public LimitHeaders(List<String> dialectNames, Clock clock) {
        List<Dialect> dialects = dialectNames.stream()
                .map(name -> Words.parse("each", name.strip(), Dialect.values()))
                .toList();
        this.draft12 = dialects.contains(Dialect.DRAFT_12);
        this.draft11 = dialects.contains(Dialect.DRAFT_11);
        this.legacy = dialects.contains(Dialect.LEGACY);
        this.clock = clock;
    }

    public void write(Decision decision, BiConsumer<CharSequence, CharSequence> header) {
        header.accept(CACHE_CONTROL, NO_STORE);
        if (decision.failed()) {
            Result.Shortage shortage = decision.result().shortage();
            header.accept(
                    RETRY_AFTER, Long.toString(shortage == null ? 1 : Micros.ceilSeconds(shortage.retryMicros())));
        } else {
            writeLimits(decision, header);
        }
    }

    /** The same without {@code Cache-Control}, for a decision that did not fail. */
    public void writeLimits(Decision decision, BiConsumer<CharSequence, CharSequence> header) {
        AppliedLimit tightest = decision.tightest();
        if (tightest == null) {
            return;
        }
        long micros = decision.allowed()
                ? tightest.reading().resetMicros()
                : tightest.reading().waitMicros();
        if (!decision.allowed() && micros != Micros.NEVER) {
            header.accept(RETRY_AFTER, Long.toString(Micros.ceilSeconds(micros)));
        }
        if (!decision.allowed() && tightest.rule().refusal().status() == 401) {
            header.accept("WWW-Authenticate", "Bearer");
        }
        if (draft12 || draft11) {
            Policy policy = policy(decision);
            header.accept(POLICY, policy.header());
            header.accept(
                    STANDING,
                    HttpHeaders.createOptimized(standing(policy.nameOf(tightest), tightest.reading(), micros)));
        }
        if (legacy) {
            header.accept("X-RateLimit-Limit", Long.toString(tightest.limit().count()));
            header.accept(
                    "X-RateLimit-Remaining", Long.toString(tightest.reading().remaining()));
            if (micros != Micros.NEVER) {
                header.accept("X-RateLimit-Reset", Long.toString(Micros.ceilSeconds(clock.nowMicros() + micros)));
            }
        }
    }

    /** Few combinations of limits occur, so their header is put together once. Threads that race here do no harm. */
    private Policy policy(Decision decision) {
        List<AppliedLimit> limits = decision.limits();
        int hash = 0;
        for (int i = 0; i < limits.size(); i++) {
            hash = 31 * hash
                    + limits.get(i).rule().name().hashCode()
                    + (int) limits.get(i).limit().count();
        }
        Policy known = policies[hash & (policies.length - 1)];
        if (known == null || !known.describes(limits, clock)) {
            known = new Policy(limits, clock);
            policies[hash & (policies.length - 1)] = known;
        }
        return known;
    }

    /** The two drafts share the header's name, so asking for both gives one item with both sets of parameters. */
    private String standing(String name, Reading reading, long micros) {
        StringBuilder out = new StringBuilder(48).append(name);
        if (draft12) {
            parameters(out, ";a=", reading.remaining(), ";w=", micros);
        }
        if (draft11) {
            parameters(out, ";r=", reading.remaining(), ";t=", micros);
        }
        return out.toString();
    }

    private static void parameters(StringBuilder out, String left, long remaining, String until, long micros) {
        out.append(left).append(remaining);
        if (micros != Micros.NEVER) {
            out.append(until).append(Micros.ceilSeconds(micros));
        }
    }
}
