package dev.sluice.rules.match;

import dev.sluice.request.Paths;
import dev.sluice.util.BadInputException;
import dev.sluice.util.Words;
import java.util.Arrays;
import java.util.List;

/** A path in which {@code *} stands for one segment and {@code **} for any number. */
final class PathPattern {
    private final String[] segments;

    PathPattern(String text) {
        if (!text.startsWith("/") && !text.startsWith("**")) {
            throw new BadInputException("a path starts with /, and " + Words.quote(text) + " does not");
        }
        if (text.contains("?")) {
            throw new BadInputException(
                    "paths are compared without their query: take the ? out of " + Words.quote(text));
        }
        if (text.matches(".*,\\s*/.*")) {
            throw new BadInputException("write several paths as a list, such as [/login, /signup]");
        }
        if (text.contains("/:")) {
            throw new BadInputException("write * for a segment that varies, not a name as in " + Words.quote(text));
        }
        String path = Paths.normalize(text);
        segments = path.equals("/") ? new String[0] : path.substring(1).split("/", -1);
        for (String segment : segments) {
            if ((segment.contains("*") && !isWildcard(segment)) || segment.matches("\\{.*}")) {
                throw new BadInputException(
                        "a wildcard in a path is a whole segment, * or **, not " + Words.quote(segment));
            }
        }
    }

    private static boolean isWildcard(String segment) {
        return segment.equals("*") || segment.equals("**");
    }

    /** The segments before the first wildcard. */
    List<String> literalStart() {
        return Arrays.stream(segments)
                .takeWhile(segment -> !isWildcard(segment))
                .toList();
    }

    /** Only the latest {@code **} is ever retried, so the time is at most pattern times path. */
    boolean matches(String path) {
        int length = path.length() == 1 ? 0 : path.length();
        int next = 0;
        int slash = 0;
        int retryNext = -1;
        int retrySlash = 0;
        while (slash < length) {
            int end = Paths.segmentEnd(path, slash);
            if (next < segments.length && segments[next].equals("**")) {
                retryNext = ++next;
                retrySlash = slash;
                if (next == segments.length) {
                    return true;
                }
            } else if (next < segments.length && fits(segments[next], path, slash + 1, end)) {
                next++;
                slash = end;
            } else if (retryNext >= 0) {
                next = retryNext;
                retrySlash = Paths.segmentEnd(path, retrySlash);
                slash = retrySlash;
            } else {
                return false;
            }
        }
        while (next < segments.length && segments[next].equals("**")) {
            next++;
        }
        return next == segments.length;
    }

    private static boolean fits(String segment, String path, int start, int end) {
        return (segment.length() == end - start && path.startsWith(segment, start)) || segment.equals("*");
    }
}
