package dev.sluice.http;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Reading;
import dev.sluice.rules.ErrorFormat;
import dev.sluice.rules.Rule;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.Micros;
import java.util.Arrays;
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

    /** Makes a header's text from the first bytes of an array, in the form that the server writes fastest. */
    public interface Ascii {
        Ascii STRINGS = (bytes, length) -> new String(bytes, 0, length, US_ASCII);

        CharSequence of(byte[] bytes, int length);

        default CharSequence of(String text) {
            return of(text.getBytes(US_ASCII), text.length());
        }
    }

    /** Every header that can describe a decision. */
    public static final List<String> NAMES = List.of(
            "Cache-Control",
            "Retry-After",
            "X-Should-Retry",
            "WWW-Authenticate",
            "RateLimit-Policy",
            "RateLimit",
            "X-RateLimit-Limit",
            "X-RateLimit-Remaining",
            "X-RateLimit-Reset");

    public static final List<String> USUAL_DIALECTS = List.of("draft-12");

    /** Room for what is left and for a wait, each with its name. */
    private static final int PARAMETERS_BYTES = 36;

    private final @Nullable Policy[] policies = new Policy[1_024];

    private final boolean draft12;
    private final boolean draft11;
    private final boolean legacy;
    private final Clock clock;
    private final Ascii ascii;
    private final CharSequence cacheControl;
    private final CharSequence noStore;
    private final CharSequence retryAfter;
    private final CharSequence policyName;
    private final CharSequence standingName;

    /** Throws {@link BadInputException} for a name that is not that of a dialect. */
    public LimitHeaders(List<String> dialectNames, Clock clock, Ascii ascii) {
        List<Dialect> dialects = dialectNames.stream()
                .map(name -> Words.parse("each", name.strip(), Dialect.values()))
                .toList();
        this.draft12 = dialects.contains(Dialect.DRAFT_12);
        this.draft11 = dialects.contains(Dialect.DRAFT_11);
        this.legacy = dialects.contains(Dialect.LEGACY);
        this.clock = clock;
        this.ascii = ascii;
        this.cacheControl = ascii.of("Cache-Control");
        this.noStore = ascii.of("no-store");
        this.retryAfter = ascii.of("Retry-After");
        this.policyName = ascii.of("RateLimit-Policy");
        this.standingName = ascii.of("RateLimit");
    }

    public void write(Decision decision, BiConsumer<CharSequence, CharSequence> header) {
        header.accept(cacheControl, noStore);
        if (decision.failed()) {
            Decision.Shortage shortage = decision.shortage();
            header.accept(retryAfter, Long.toString(shortage == null ? 1 : Micros.ceilSeconds(shortage.retryMicros())));
        } else {
            writeLimits(decision, header);
        }
    }

    /** The same without {@code Cache-Control}, for a decision that did not fail. */
    public void writeLimits(Decision decision, BiConsumer<CharSequence, CharSequence> header) {
        Charge receipt = decision.tightest();
        if (receipt == null) {
            return;
        }
        Rule rule = receipt.rule();
        Reading tightest = receipt.tightest();
        long micros = decision.allowed() ? tightest.resetMicros() : tightest.waitMicros();
        if (!decision.allowed() && micros != Micros.NEVER) {
            header.accept(retryAfter, Long.toString(Micros.ceilSeconds(micros)));
        }
        if (!decision.allowed() && micros > Micros.MINUTE && rule.refusal().format() == ErrorFormat.OPENAI) {
            // The SDKs would otherwise sleep for as long as Retry-After says, even if that is a day.
            header.accept("X-Should-Retry", "false");
        }
        if (!decision.allowed() && rule.refusal().status() == 401) {
            header.accept("WWW-Authenticate", "Bearer");
        }
        if (draft12 || draft11) {
            Policy policy = policy(decision);
            header.accept(policyName, policy.header());
            header.accept(standingName, standing(policy.nameOf(rule, tightest.limit()), tightest.remaining(), micros));
        }
        if (legacy) {
            header.accept("X-RateLimit-Limit", Long.toString(tightest.limit().count()));
            header.accept("X-RateLimit-Remaining", Long.toString(tightest.remaining()));
            if (micros != Micros.NEVER) {
                header.accept("X-RateLimit-Reset", Long.toString(Micros.ceilSeconds(clock.wallMicros() + micros)));
            }
        }
    }

    /** Few combinations of limits occur, so their header is put together once. Threads that race here do no harm. */
    private Policy policy(Decision decision) {
        int hash = Policy.hash(decision);
        Policy known = policies[hash & (policies.length - 1)];
        if (known == null || !known.describes(decision, clock)) {
            known = new Policy(decision, clock, ascii);
            policies[hash & (policies.length - 1)] = known;
        }
        return known;
    }

    /** The two drafts share the header's name, so asking for both gives one item with both sets of parameters. */
    private CharSequence standing(byte[] name, long remaining, long micros) {
        byte[] text = Arrays.copyOf(name, name.length + (draft12 && draft11 ? 2 : 1) * PARAMETERS_BYTES);
        int end = name.length;
        if (draft12) {
            end = parameters(text, end, 'a', remaining, 'w', micros);
        }
        if (draft11) {
            end = parameters(text, end, 'r', remaining, 't', micros);
        }
        return ascii.of(text, end);
    }

    private static int parameters(byte[] text, int from, char left, long remaining, char until, long micros) {
        int end = parameter(text, from, left, remaining);
        return micros == Micros.NEVER ? end : parameter(text, end, until, Micros.ceilSeconds(micros));
    }

    /** Writes {@code ;a=123} and returns where it ends. Going through a string would copy the header three more times. */
    private static int parameter(byte[] text, int from, char name, long value) {
        text[from] = ';';
        text[from + 1] = (byte) name;
        text[from + 2] = '=';
        int end = from + 4;
        for (long rest = value; rest >= 10; rest /= 10) {
            end++;
        }
        for (int at = end - 1; at >= from + 3; at--, value /= 10) {
            text[at] = (byte) ('0' + value % 10);
        }
        return end;
    }
}
