package dev.sluice.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.core.Clock;
import dev.sluice.core.Limit;
import dev.sluice.core.Micros;
import dev.sluice.decision.AppliedLimit;
import dev.sluice.request.CaseFolding;
import io.vertx.core.http.HttpHeaders;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.stream.Collectors;

/** The {@code RateLimit-Policy} header for one combination of limits, and the name that each limit has in it. */
final class Policy {
    private static final HexFormat PERCENT = HexFormat.of().withPrefix("%").withUpperCase();

    private record Item(String rule, boolean inFlight, Limit limit, long lengthMicros, String name) {
        boolean isFor(AppliedLimit applied) {
            return rule.equals(applied.rule().name())
                    && limit.equals(applied.limit())
                    && inFlight == applied.rule().metering().inFlight();
        }
    }

    private final List<Item> items = new ArrayList<>();
    private final CharSequence header;

    Policy(List<AppliedLimit> limits, Clock clock) {
        StringJoiner text = new StringJoiner(", ");
        Set<String> taken = new HashSet<>();
        for (AppliedLimit applied : limits) {
            Limit limit = applied.limit();
            String rule = applied.rule().name();
            String name = rule + (applied.oneOfSeveral() ? "-" + Limit.windowName(limit.windowMicros()) : "");
            // Two counters under one limit share its policy.
            Optional<Item> twin =
                    items.stream().filter(earlier -> earlier.isFor(applied)).findFirst();
            Item item = twin.orElseGet(() -> new Item(
                    rule,
                    applied.rule().metering().inFlight(),
                    limit,
                    applied.lengthMicros(clock),
                    quote(unique(name, taken))));
            items.add(item);
            if (twin.isPresent()) {
                continue;
            }
            boolean wholeSeconds = item.lengthMicros() % Micros.SECOND == 0;
            text.add(item.name() + ";q=" + limit.count()
                    + (applied.rule().metering().inFlight()
                            ? ";qu=\"concurrent-requests\""
                            : wholeSeconds ? ";w=" + item.lengthMicros() / Micros.SECOND : ""));
        }
        header = HttpHeaders.createOptimized(text.toString());
    }

    /** Some clients compare names without regard to case, so names that differ only in that get a number too. */
    private static String unique(String name, Set<String> taken) {
        String candidate = name;
        for (int number = 2; !taken.add(CaseFolding.fold(candidate)); number++) {
            candidate = name + "-" + number;
        }
        return candidate;
    }

    boolean describes(List<AppliedLimit> limits, Clock clock) {
        boolean same = limits.size() == items.size();
        for (int i = 0; same && i < limits.size(); i++) {
            Item item = items.get(i);
            same = item.isFor(limits.get(i))
                    && item.lengthMicros() == limits.get(i).lengthMicros(clock);
        }
        return same;
    }

    CharSequence header() {
        return header;
    }

    /** The quoted name of one of the limits. */
    String nameOf(AppliedLimit applied) {
        int i = 0;
        while (!items.get(i).isFor(applied)) {
            i++;
        }
        return items.get(i).name();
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
