package dev.sluice.store.shared;

import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * One node that uses the shared store.
 *
 * @param weight its capacity relative to the other nodes. A node that is leaving announces 0.
 * @param region empty if it has none
 */
public record Member(String id, double weight, String region) {
    private static final Pattern DESCRIPTION = Pattern.compile("(\\d{1,7}(?:\\.\\d+)?) (.*)", Pattern.DOTALL);

    /** Reads a {@link #description}. The stream is empty for any other text. */
    public static Stream<Member> parse(String id, String description) {
        Matcher fields = DESCRIPTION.matcher(description);
        return fields.matches()
                ? Stream.of(new Member(id, Double.parseDouble(fields.group(1)), fields.group(2)))
                : Stream.empty();
    }

    /** The weight and the region, as they are stored. */
    public String description() {
        return weight + " " + region;
    }
}
