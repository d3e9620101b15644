package dev.sluice.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.core.Clock;
import dev.sluice.core.Limit;
import dev.sluice.core.Micros;
import dev.sluice.decision.AppliedLimit;
import dev.sluice.decision.Decision;
import io.vertx.core.http.HttpHeaders;
import java.util.HexFormat;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;

/** Writes the headers that tell a client where it stands. */
public final class LimitHeaders {
    /** A family of header names. */
    public enum Dialect {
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
    private static final HexFormat PERCENT = HexFormat.of().withPrefix("%").withUpperCase();

    private final boolean draft12;
    private final boolean draft11;
    private final boolean legacy;
    private final Clock clock;

    public LimitHeaders(Set<Dialect> dialects, Clock clock) {
        this.draft12 = dialects.contains(Dialect.DRAFT_12);
        this.draft11 = dialects.contains(Dialect.DRAFT_11);
        this.legacy = dialects.contains(Dialect.LEGACY);
        this.clock = clock;
    }

    public void write(Decision decision, BiConsumer<CharSequence, CharSequence> header) {
        header.accept(CACHE_CONTROL, NO_STORE);
        if (decision.failed()) {
            header.accept(RETRY_AFTER, "1");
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
        if (draft12 || draft11) {
            header.accept(POLICY, HttpHeaders.createOptimized(policies(decision)));
            header.accept(STANDING, HttpHeaders.createOptimized(standing(tightest, micros)));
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

    private String policies(Decision decision) {
        StringBuilder out = new StringBuilder(48);
        for (AppliedLimit applied : decision.limits()) {
            Limit limit = applied.limit();
            name(applied, out.append(out.isEmpty() ? "" : ", ")).append(";q=").append(limit.count());
            long window = limit.lengthMicros(clock);
            if (window % Micros.SECOND == 0) {
                out.append(";w=").append(window / Micros.SECOND);
            }
        }
        return out.toString();
    }

    /** The two drafts share the header's name, so asking for both gives one item with both sets of parameters. */
    private String standing(AppliedLimit applied, long micros) {
        StringBuilder out = name(applied, new StringBuilder(48));
        if (draft12) {
            parameters(out, ";a=", applied.reading().remaining(), ";w=", micros);
        }
        if (draft11) {
            parameters(out, ";r=", applied.reading().remaining(), ";t=", micros);
        }
        return out.toString();
    }

    private static void parameters(StringBuilder out, String left, long remaining, String until, long micros) {
        out.append(left).append(remaining);
        if (micros != Micros.NEVER) {
            out.append(until).append(Micros.ceilSeconds(micros));
        }
    }

    private static StringBuilder name(AppliedLimit applied, StringBuilder out) {
        out.append('"').append(escape(applied.rule().name()));
        if (applied.oneOfSeveral()) {
            out.append('-').append(Limit.windowName(applied.limit().windowMicros()));
        }
        return out.append('"');
    }

    /** An RFC 9651 string holds printable ASCII only, so the rest is percent-encoded. */
    private static String escape(String name) {
        for (int i = 0; i < name.length(); i++) {
            if (name.charAt(i) > '~' || name.charAt(i) == '"' || name.charAt(i) == '\\') {
                return name.codePoints().mapToObj(LimitHeaders::escape).collect(Collectors.joining());
            }
        }
        return name;
    }

    private static String escape(int c) {
        String text = Character.toString(c);
        return c > '~' ? PERCENT.formatHex(text.getBytes(UTF_8)) : c == '"' || c == '\\' ? "\\" + text : text;
    }
}
