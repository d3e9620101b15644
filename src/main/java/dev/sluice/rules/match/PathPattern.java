package dev.sluice.rules.match;

import static java.util.Objects.requireNonNull;

import dev.sluice.rules.request.CaseFolding;
import dev.sluice.rules.request.Paths;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.BiConsumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A path in which {@code *} stands for any characters within a segment, {@code **} for any number of segments, and
 * {@code {name}} for one segment that becomes an attribute.
 */
final class PathPattern {
    private static final Pattern CAPTURE = Pattern.compile("\\{([^{}*]+)}");

    /** The position that stands for a path's last segment in {@link #indexedPositions}. */
    static final int LAST_SEGMENT = -1;

    /** {@code glob} is null for {@code **}. */
    private record Segment(@Nullable Glob glob, @Nullable String capture) {}

    private final List<Segment> segments = new ArrayList<>();

    /** With {@code fold}, the pattern is for paths whose case is folded. Throws {@link BadInputException}. */
    PathPattern(String text, boolean fold) {
        check(text);
        String path = Paths.normalize(text.startsWith("/") ? text : "/" + text);
        for (String segment :
                path.equals("/") ? new String[0] : path.substring(1).split("/", -1)) {
            Matcher capture = CAPTURE.matcher(segment);
            if (segment.equals("**")) {
                segments.add(new Segment(null, null));
            } else if (segment.replace("\\*", "").contains("**")) {
                throw new BadInputException(
                        "** stands for whole segments, so write * or /** in place of " + Words.quote(segment));
            } else if (capture.matches()) {
                segments.add(new Segment(new Glob("*"), capture.group(1)));
            } else {
                segments.add(new Segment(new Glob(fold ? CaseFolding.fold(segment) : segment), null));
            }
        }
    }

    private static void check(String text) {
        if (!text.startsWith("/") && !text.startsWith("**")) {
            throw new BadInputException("a path starts with /, and " + Words.quote(text) + " does not");
        } else if (text.contains("?")) {
            throw new BadInputException("paths are compared without their query, so take the ? out of "
                    + Words.quote(text) + " and match on query.<name>");
        } else if (text.matches(".*,\\s*/.*")) {
            throw new BadInputException("write several paths as a list, such as [/login, /signup]");
        } else if (text.contains("/:")) {
            throw new BadInputException(
                    "write * for a segment that varies, or {name} to count by it, in " + Words.quote(text));
        }
    }

    Stream<String> captures() {
        return segments.stream().map(Segment::capture).filter(Objects::nonNull);
    }

    /** A bit for each position at which every matching path has one known segment, or else {@link #LAST_SEGMENT}. */
    int indexedPositions() {
        int positions = 0;
        for (int i = 0; i < Math.min(segments.size(), 30) && segments.get(i).glob() != null; i++) {
            positions |= literal(i) != null ? 1 << i : 0;
        }
        return positions == 0 && !segments.isEmpty() && literal(segments.size() - 1) != null ? LAST_SEGMENT : positions;
    }

    private @Nullable String literal(int position) {
        Glob glob = segments.get(position).glob();
        return glob != null && glob.isLiteral() ? glob.prefix() : null;
    }

    /** The segments at the {@link #indexedPositions}, as {@link #segmentsAt} gives them for a matching path. */
    String indexKey() {
        int positions = indexedPositions();
        return IntStream.range(0, segments.size())
                .filter(i ->
                        positions == LAST_SEGMENT ? i == segments.size() - 1 : i < 30 && (positions & (1 << i)) != 0)
                .mapToObj(i -> "/" + literal(i))
                .collect(Collectors.joining());
    }

    /** Returns null if the path has too few segments. */
    static @Nullable String segmentsAt(String path, int positions) {
        if (positions == LAST_SEGMENT) {
            return path.substring(path.lastIndexOf('/'));
        }
        // Most patterns start with their literal segments, and then the key is one piece of the path.
        StringBuilder picked = (positions & (positions + 1)) == 0 ? null : new StringBuilder();
        int slash = 0;
        for (int rest = positions; rest != 0; rest >>>= 1) {
            if (slash >= path.length() - 1) {
                return null;
            }
            int end = Paths.segmentEnd(path, slash);
            if (picked != null && (rest & 1) != 0) {
                picked.append(path, slash, end);
            }
            slash = end;
        }
        return picked == null ? path.substring(0, slash) : picked.toString();
    }

    /**
     * Only the latest {@code **} is ever retried, so the time is at most pattern times path.
     *
     * @param captured receives the segment of each {@code {name}}. The last value for a name is the one that matched.
     */
    boolean matches(String path, @Nullable BiConsumer<String, String> captured) {
        int length = path.length() == 1 ? 0 : path.length();
        int next = 0;
        int slash = 0;
        int retryNext = -1;
        int retrySlash = 0;
        while (slash < length) {
            int end = Paths.segmentEnd(path, slash);
            Segment segment = next < segments.size() ? segments.get(next) : null;
            if (segment != null && segment.glob() == null) {
                retryNext = ++next;
                retrySlash = slash;
                if (next == segments.size()) {
                    return true;
                }
            } else if (segment != null && requireNonNull(segment.glob()).matches(path, slash + 1, end)) {
                if (captured != null && segment.capture() != null) {
                    captured.accept(segment.capture(), path.substring(slash + 1, end));
                }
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
        while (next < segments.size() && segments.get(next).glob() == null) {
            next++;
        }
        return next == segments.size();
    }
}
