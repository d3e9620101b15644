package dev.sluice.http;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Reading;
import dev.sluice.rules.Rule;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.request.CaseFolding;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.Micros;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.stream.Collectors;

/**
 * The headers' fixed text for one combination of limits: the whole of {@code RateLimit-Policy}, and the name that each limit
 * has in {@code RateLimit}.
 */
final class Policy {
    private static final HexFormat PERCENT = HexFormat.of().withPrefix("%").withUpperCase();

    private record Item(Rule rule, Limit limit, long lengthMicros, String name) {
        /** Requests share the objects of their rule, so identity nearly always answers. */
        @SuppressWarnings("ReferenceEquality")
        boolean isFor(Rule otherRule, Limit otherLimit) {
            return rule == otherRule && (limit == otherLimit || limit.equals(otherLimit));
        }

        String text() {
            String window = lengthMicros % Micros.SECOND == 0 ? ";w=" + lengthMicros / Micros.SECOND : "";
            return name + ";q=" + limit.count() + (rule.metering().inFlight() ? ";qu=\"concurrent-requests\"" : window);
        }
    }

    private final Item[] items;
    private final byte[][] names;
    private final CharSequence header;

    Policy(Decision decision, Clock clock, LimitHeaders.Ascii ascii) {
        List<Item> made = new ArrayList<>();
        StringJoiner text = new StringJoiner(", ");
        Set<String> taken = new HashSet<>();
        for (Charge receipt : decision.receipts()) {
            Rule rule = receipt.rule();
            for (Reading reading : receipt.readings()) {
                Limit limit = reading.limit();
                String name = rule.name()
                        + (receipt.readings().size() > 1 ? "-" + Limit.windowName(limit.windowMicros()) : "");
                // Two counters under one limit share its policy.
                Optional<Item> twin = made.stream()
                        .filter(earlier -> earlier.isFor(rule, limit))
                        .findFirst();
                Item item = new Item(
                        rule,
                        limit,
                        receipt.calendar().lengthMicros(limit.windowMicros(), clock),
                        twin.map(Item::name).orElseGet(() -> quote(unique(name, taken))));
                made.add(item);
                if (twin.isEmpty()) {
                    text.add(item.text());
                }
            }
        }
        items = made.toArray(Item[]::new);
        names = made.stream().map(item -> item.name().getBytes(US_ASCII)).toArray(byte[][]::new);
        header = ascii.of(text.toString());
    }

    /** Some clients compare names without regard to case, so names that differ only in that get a number too. */
    private static String unique(String name, Set<String> taken) {
        String candidate = name;
        for (int number = 2; !taken.add(CaseFolding.fold(candidate)); number++) {
            candidate = name + "-" + number;
        }
        return candidate;
    }

    /** A hash of the decision's limits, by which to find their policy again. */
    static int hash(Decision decision) {
        List<Charge> receipts = decision.receipts();
        int hash = 0;
        for (int i = 0; i < receipts.size(); i++) {
            Charge receipt = receipts.get(i);
            hash = 31 * hash
                    + receipt.spec().id().hashCode()
                    + (receipt.readingCount() == 0
                            ? 0
                            : (int) receipt.reading(0).limit().count());
        }
        return hash;
    }

    boolean describes(Decision decision, Clock clock) {
        List<Charge> receipts = decision.receipts();
        int next = 0;
        for (int i = 0; i < receipts.size(); i++) {
            Charge charge = receipts.get(i);
            for (int r = 0; r < charge.readingCount(); r++, next++) {
                Limit limit = charge.reading(r).limit();
                if (next == items.length
                        || !items[next].isFor(charge.rule(), limit)
                        || items[next].lengthMicros() != charge.calendar().lengthMicros(limit.windowMicros(), clock)) {
                    return false;
                }
            }
        }
        return next == items.length;
    }

    CharSequence header() {
        return header;
    }

    /** The quoted name of one of the limits. */
    byte[] nameOf(Rule rule, Limit limit) {
        int i = 0;
        while (!items[i].isFor(rule, limit)) {
            i++;
        }
        return names[i];
    }

    /** An RFC 9651 string holds only printable ASCII, so everything else is percent-encoded. */
    private static String quote(String name) {
        return name.codePoints().mapToObj(Policy::escape).collect(Collectors.joining("", "\"", "\""));
    }

    private static String escape(int c) {
        String text = Character.toString(c);
        return c > '~' ? PERCENT.formatHex(text.getBytes(UTF_8)) : c == '"' || c == '\\' ? "\\" + text : text;
    }
}
