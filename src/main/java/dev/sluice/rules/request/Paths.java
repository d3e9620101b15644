package dev.sluice.rules.request;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HexFormat;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Gives every spelling of a path one form: {@code /a/b}, or {@code /} for the root. */
public final class Paths {
    private static final Pattern ORIGIN = Pattern.compile("^[^/]*://[^/?#]*");
    private static final Pattern QUERY = Pattern.compile("[?#].*", Pattern.DOTALL);
    private static final Pattern PARAMETERS = Pattern.compile(";[^/]*");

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

    /** Reads each run of escapes as UTF-8, and leaves a broken escape as it was typed. */
    public static String decode(String text) {
        if (text.indexOf('%') < 0) {
            return text;
        }
        StringBuilder decoded = new StringBuilder(text.length());
        byte[] run = new byte[text.length() / 3];
        for (int at = 0; at < text.length(); ) {
            int bytes = 0;
            for (; isEscape(text, at); at += 3) {
                run[bytes++] = (byte) HexFormat.fromHexDigits(text, at + 1, at + 3);
            }
            if (bytes == 0) {
                decoded.append(text.charAt(at++));
            } else {
                decoded.append(new String(run, 0, bytes, UTF_8));
            }
        }
        return decoded.toString();
    }

    private static boolean isEscape(String text, int at) {
        return at + 2 < text.length()
                && text.charAt(at) == '%'
                && HexFormat.isHexDigit(text.charAt(at + 1))
                && HexFormat.isHexDigit(text.charAt(at + 2));
    }

    /**
     * The other normal paths that servers take this target for. Some resolve {@code ..} first, on the segments as they were sent, so
     * that {@code /a//..} and {@code /x%2Fy/../a} are {@code /a}. Some take a backslash for a slash, and a few do so even if it is escaped.
     */
    static List<String> otherReadings(String target) {
        if (!target.contains("..") && target.indexOf('%') < 0 && target.indexOf('\\') < 0) {
            return List.of();
        }
        String sent = ORIGIN.matcher(target.split("\\?", 2)[0]).replaceFirst("");
        String slashed = sent.replace('\\', '/');
        String usual = normalize(target);
        return Stream.of(sent, slashed, slashed.replace("%5C", "/").replace("%5c", "/"))
                .distinct()
                .flatMap(path ->
                        Stream.of(path, resolve(path.replace("%2e", ".").replace("%2E", "."), true)))
                .map(Paths::normalize)
                .filter(other -> !other.equals(usual))
                .distinct()
                .toList();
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
