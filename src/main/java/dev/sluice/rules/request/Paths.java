package dev.sluice.rules.request;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HexFormat;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Gives every spelling of a path one form: {@code /a/b}, or {@code /} for the root. */
public final class Paths {
    private static final Pattern ORIGIN = Pattern.compile("^[^/]*://[^/?#]*");
    private static final Pattern QUERY = Pattern.compile("[?#].*", Pattern.DOTALL);
    private static final Pattern PARAMETERS = Pattern.compile(";[^/]*");
    private static final Pattern ESCAPES = Pattern.compile("(?:%\\p{XDigit}{2})++");
    private static final HexFormat PERCENT = HexFormat.of().withPrefix("%");

    private Paths() {}

    /** Never fails: a broken escape stays as it was typed, so the rest of the path still meets its rules. */
    public static String normalize(String target) {
        int end = target.indexOf('?');
        String path = end < 0 ? target : target.substring(0, end);
        if (isNormal(path)) {
            return path;
        }
        path = QUERY.matcher(ORIGIN.matcher(path).replaceFirst("")).replaceFirst("");
        return resolve(decode(PARAMETERS.matcher(path).replaceAll("")), false);
    }

    /** A normal path as it must be typed to give that same path again. */
    public static String escape(String normal) {
        return normal.replace("%", "%25")
                .replace("?", "%3F")
                .replace("#", "%23")
                .replace(";", "%3B");
    }

    public static String decode(String text) {
        return text.indexOf('%') < 0
                ? text
                : ESCAPES.matcher(text)
                        .replaceAll(escapes ->
                                Matcher.quoteReplacement(new String(PERCENT.parseHex(escapes.group()), UTF_8)));
    }

    /**
     * The path as a server reads it that resolves {@code ..} first, on the segments as they were sent, as RFC 3986
     * does. To it {@code /a//..} and {@code /x%2Fy/../a} are {@code /a}. Null if that makes no difference.
     */
    static @Nullable String otherReading(String target) {
        if (!target.contains("..") && target.indexOf('%') < 0) {
            return null;
        }
        int query = target.indexOf('?');
        String path =
                ORIGIN.matcher(query < 0 ? target : target.substring(0, query)).replaceFirst("");
        String other = normalize(resolve(path.replace("%2e", ".").replace("%2E", "."), true));
        return other.equals(normalize(target)) ? null : other;
    }

    private static String resolve(String path, boolean emptySegmentsCount) {
        Deque<String> segments = new ArrayDeque<>();
        for (String segment : path.split("/", -1)) {
            if (segment.equals("..")) {
                segments.pollLast();
            } else if (!segment.equals(".") && (emptySegmentsCount || !segment.isEmpty())) {
                segments.add(segment);
            }
        }
        return "/" + String.join("/", segments);
    }

    private static boolean isNormal(String path) {
        char previous = 0;
        for (int i = 0; i < path.length(); i++) {
            char c = path.charAt(i);
            if (c == '%' || c == ';' || c == '#' || (previous == '/' && (c == '/' || c == '.'))) {
                return false;
            }
            previous = c;
        }
        return path.startsWith("/") && (previous != '/' || path.length() == 1);
    }

    /** Where the segment after the slash at this position ends. */
    public static int segmentEnd(String path, int slash) {
        int next = path.indexOf('/', slash + 1);
        return next < 0 ? path.length() : next;
    }
}
