package dev.sluice.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.core.Clock;
import dev.sluice.core.Limit;
import dev.sluice.core.Micros;
import dev.sluice.limiter.Decision;
import dev.sluice.limiter.Decision.Reading;
import java.util.HexFormat;
import java.util.Set;
import java.util.function.BiConsumer;

/** Writes the headers that tell a client where it stands. */
public final class LimitHeaders {
    /** A family of header names. */
    public enum Dialect {
        DRAFT_12,
        DRAFT_11,
        LEGACY,
        NONE
    }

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

    public void write(Decision decision, BiConsumer<String, String> header) {
        header.accept("Cache-Control", "no-store");
        if (decision.failed()) {
            header.accept("Retry-After", "1");
        } else {
            writeLimits(decision, header);
        }
    }

    /** The same without {@code Cache-Control}, for a decision that did not fail. */
    public void writeLimits(Decision decision, BiConsumer<String, String> header) {
        Reading tightest = decision.tightest();
        if (tightest == null) {
            return;
        }
        long micros = decision.allowed() ? tightest.resetMicros() : tightest.waitMicros();
        if (!decision.allowed() && micros != Micros.NEVER) {
            header.accept("Retry-After", Long.toString(Micros.ceilSeconds(micros)));
        }
        if (draft12 || draft11) {
            header.accept("RateLimit-Policy", policies(decision));
            header.accept("RateLimit", standing(tightest, micros));
        }
        if (legacy) {
            header.accept("X-RateLimit-Limit", Long.toString(tightest.limit().count()));
            header.accept("X-RateLimit-Remaining", Long.toString(tightest.remaining()));
            if (micros != Micros.NEVER) {
                header.accept("X-RateLimit-Reset", Long.toString(Micros.ceilSeconds(clock.nowMicros() + micros)));
            }
        }
    }

    private String policies(Decision decision) {
        StringBuilder out = new StringBuilder(48);
        for (Reading reading : decision.readings()) {
            Limit limit = reading.limit();
            name(reading, out.append(out.isEmpty() ? "" : ", ")).append(";q=").append(limit.count());
            long window = limit.lengthMicros(clock);
            if (window % Micros.SECOND == 0) {
                out.append(";w=").append(window / Micros.SECOND);
            }
        }
        return out.toString();
    }

    /** The two drafts share the header's name, so asking for both gives one item with both sets of parameters. */
    private String standing(Reading reading, long micros) {
        StringBuilder out = name(reading, new StringBuilder(48));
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

    /** An RFC 9651 string, which holds printable ASCII only: the rest is percent-encoded. */
    private static StringBuilder name(Reading reading, StringBuilder out) {
        String name = reading.claim().rule().name();
        out.append('"');
        for (int i = 0; i < name.length(); ) {
            int c = name.codePointAt(i);
            if (c > '~') {
                PERCENT.formatHex(out, Character.toString(c).getBytes(UTF_8));
            } else {
                out.append(c == '"' || c == '\\' ? "\\" : "").append((char) c);
            }
            i += Character.charCount(c);
        }
        if (reading.claim().charge().limits().size() > 1) {
            out.append('-').append(Limit.windowName(reading.limit().windowMicros()));
        }
        return out.append('"');
    }
}
