package dev.sluice.rules.match;

import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Text in which {@code *} stands for any characters, and {@code \*} for a star. Matching never backtracks. */
public final class Glob {
    private static final Pattern WILDCARD = Pattern.compile("(?<!\\\\)\\*");

    /** The text between the wildcards. */
    private final List<String> parts;

    public Glob(String pattern) {
        parts = pattern.indexOf('*') < 0
                ? List.of(pattern)
                : Stream.of(WILDCARD.split(pattern, -1))
                        .map(part -> part.replace("\\*", "*"))
                        .toList();
    }

    public boolean isLiteral() {
        return parts.size() == 1;
    }

    /** The text before the first wildcard, which is all of it if there is none. */
    public String prefix() {
        return parts.get(0);
    }

    /** Some text that matches. */
    String example() {
        return String.join("…", parts);
    }

    public boolean matches(String text) {
        return matches(text, 0, text.length());
    }

    /** Taking each part at its first occurrence leaves the most room for the rest, so no other choice need be tried. */
    boolean matches(String text, int start, int end) {
        String last = parts.get(parts.size() - 1);
        int at = start + prefix().length();
        int lastStart = end - last.length();
        if (isLiteral()) {
            return at == end && text.startsWith(last, start);
        } else if (at > lastStart || !text.startsWith(prefix(), start) || !text.startsWith(last, lastStart)) {
            return false;
        }
        String middle = parts.size() > 2 ? text.substring(at, lastStart) : "";
        for (int i = 1, from = 0; i < parts.size() - 1; i++) {
            int found = middle.indexOf(parts.get(i), from);
            if (found < 0) {
                return false;
            }
            from = found + parts.get(i).length();
        }
        return true;
    }
}
