package dev.sluice.rules.match;

import dev.sluice.request.Address;
import dev.sluice.request.AddressRanges;
import dev.sluice.request.Paths;
import dev.sluice.request.Request;
import dev.sluice.util.BadInputException;
import dev.sluice.util.Words;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What a match asks of one attribute. */
public sealed interface Condition {
    boolean test(Request request);

    /** Index keys such that every request that passes has one of them; none if there are no such keys. */
    List<Key> keys();

    /** Whether a request that has one of the keys is sure to pass. */
    default boolean keysSuffice() {
        return true;
    }

    /** Throws {@link BadInputException} for a value that the attribute cannot have. */
    static Condition of(String attribute, List<String> values) {
        if (values.contains("*")) {
            return new Present(attribute);
        }
        return switch (attribute) {
            case Request.IP -> new InRanges(new AddressRanges(values));
            case Request.PATH ->
                new OnPaths(values.stream().map(PathPattern::new).toList());
            case Request.METHOD ->
                new OneOf(attribute, values.stream().map(Request::normalMethod).flatMap(Condition::covered));
            case Request.HOST -> new OneOf(attribute, values.stream().map(Condition::host));
            default -> new OneOf(attribute, values.stream());
        };
    }

    private static Stream<String> covered(String method) {
        if (!method.matches("[A-Z0-9_-]+")) {
            throw new BadInputException(Words.quote(method) + " is not a method; write several as [GET, POST]");
        }
        return method.equals("GET") ? Stream.of("GET", "HEAD") : Stream.of(method);
    }

    private static String host(String host) {
        if (host.matches(".*[*/, ].*")) {
            throw new BadInputException(Words.quote(host) + " is not a host name; list each host in full");
        }
        return Request.normalHost(host);
    }

    /** One way to draw a key from a request: a whole attribute, or so many segments of a path or bits of an address. */
    record Probe(String attribute, int depth) {
        @Nullable
        Object keyOf(Request request) {
            if (attribute.equals(Request.IP)) {
                Address address = request.address();
                return address == null ? null : address.prefix(depth);
            }
            String value = request.get(attribute);
            return value != null && attribute.equals(Request.PATH) ? Paths.prefix(value, depth) : value;
        }
    }

    record Key(Probe probe, Object value) {}

    record Present(String attribute) implements Condition {
        @Override
        public boolean test(Request request) {
            return request.get(attribute) != null;
        }

        @Override
        public List<Key> keys() {
            return List.of();
        }
    }

    record OneOf(String attribute, Set<String> values) implements Condition {
        OneOf(String attribute, Stream<String> values) {
            this(attribute, values.collect(Collectors.toSet()));
        }

        @Override
        public boolean test(Request request) {
            String value = request.get(attribute);
            return value != null && values.contains(value);
        }

        @Override
        public List<Key> keys() {
            Probe probe = new Probe(attribute, 0);
            return values.size() > MatchIndex.MAX_KEYS
                    ? List.of()
                    : values.stream().map(value -> new Key(probe, value)).toList();
        }
    }

    record InRanges(AddressRanges ranges) implements Condition {
        @Override
        public boolean test(Request request) {
            return ranges.contains(request.address());
        }

        @Override
        public List<Key> keys() {
            return ranges.ranges().stream()
                    .map(range -> new Key(new Probe(Request.IP, range.bits()), range.start()))
                    .toList();
        }
    }

    record OnPaths(List<PathPattern> patterns) implements Condition {
        @Override
        public boolean test(Request request) {
            String path = request.path();
            for (int i = 0; path != null && i < patterns.size(); i++) {
                if (patterns.get(i).matches(path)) {
                    return true;
                }
            }
            return false;
        }

        @Override
        public List<Key> keys() {
            return patterns.stream()
                    .map(PathPattern::literalStart)
                    .map(start -> new Key(
                            new Probe(Request.PATH, start.size()),
                            start.isEmpty() ? "" : "/" + String.join("/", start)))
                    .distinct()
                    .toList();
        }

        @Override
        public boolean keysSuffice() {
            return false;
        }
    }
}
