package dev.sluice.rules.match;

import static java.util.Objects.requireNonNull;

import dev.sluice.rules.request.Request;
import java.security.Key;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The path must match one of some patterns. */
final class PathCondition implements Condition {
    private final List<PathPattern> exact;
    private final List<PathPattern> folded;
    private final PathCase pathCase;

    PathCondition(List<String> patterns, PathCase pathCase) {
        this.folded =
                patterns.stream().map(pattern -> new PathPattern(pattern, true)).toList();
        this.exact = pathCase == PathCase.IGNORED
                ? folded
                : patterns.stream()
                        .map(pattern -> new PathPattern(pattern, false))
                        .toList();
        this.pathCase = pathCase;
    }

    @Override
    public boolean test(Request request) {
        boolean fold = pathCase == PathCase.IGNORED || (pathCase == PathCase.AS_READ && request.ignoresPathCase());
        return firstMatch(fold ? folded : exact, fold ? request.foldedPath() : request.path()) != null;
    }

    private static @Nullable PathPattern firstMatch(List<PathPattern> patterns, @Nullable String path) {
        for (int i = 0; path != null && i < patterns.size(); i++) {
            if (patterns.get(i).matches(path, null)) {
                return patterns.get(i);
            }
        }
        return null;
    }

    @Override
    public String attribute() {
        return Request.PATH;
    }

    static @Nullable PathCondition capturingAmong(List<Condition> conditions) {
        for (Condition condition : conditions) {
            if (condition instanceof PathCondition path
                    && path.captures().findAny().isPresent()) {
                return path;
            }
        }
        return null;
    }

    Stream<String> captures() {
        return folded.stream().flatMap(PathPattern::captures);
    }

    /** The request, with the segments that the first matching pattern names as attributes. */
    Request capture(Request request) {
        PathPattern pattern = firstMatch(folded, request.foldedPath());
        if (pattern == null) {
            return request;
        }
        Request captured = request.copy();
        pattern.matches(requireNonNull(request.foldedPath()), captured::set);
        return captured;
    }

    @Override
    public List<Key> keys() {
        return folded.stream()
                .map(pattern -> new Key(new Probe(Request.PATH, pattern.indexedPositions()), pattern.indexKey()))
                .distinct()
                .toList();
    }

    @Override
    public boolean keysSuffice() {
        return false;
    }
}
