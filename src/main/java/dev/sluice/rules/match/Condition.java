package dev.sluice.rules.match;

import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.request.Address;
import dev.sluice.rules.request.AddressRanges;
import dev.sluice.rules.request.CaseFolding;
import dev.sluice.rules.request.Request;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What a match asks of one attribute. */
public interface Condition {
    String attribute();

    boolean test(Request request);

    /** Index keys, of which every request that passes has one. There are none if the condition cannot be indexed. */
    List<Key> keys();

    /** Whether a request that has one of the keys is sure to pass. */
    default boolean keysSuffice() {
        return true;
    }

    /** Throws {@link BadInputException} for a value that the attribute cannot have. */
    static Condition of(String attribute, List<String> values, PathCase pathCase) {
        if (values.contains("*")) {
            return new Presence(attribute, true);
        } else if (values.stream().anyMatch(Fingerprint::isOne)) {
            if (!values.stream().allMatch(Fingerprint::isOne)) {
                throw new BadInputException("list whole credentials and wildcards in separate overrides");
            }
            return new Hashed(attribute, values.stream().map(Fingerprint::hash).collect(Collectors.toSet()));
        }
        return switch (attribute) {
            case Request.IP -> InRanges.of(values);
            case Request.PATH -> new PathCondition(values, pathCase);
            case Request.METHOD ->
                OneOf.of(attribute, values.stream().map(Request::normalMethod).flatMap(Condition::covered));
            case Request.HOST -> OneOf.of(attribute, values.stream().map(Condition::host));
            default -> OneOf.of(attribute, values.stream());
        };
    }

    private static Stream<String> covered(String method) {
        if (!method.matches("[A-Z0-9_*-]+")) {
            throw new BadInputException(Words.quote(method) + " is not a method; write several as [GET, POST]");
        }
        return method.equals("GET") ? Stream.of("GET", "HEAD") : Stream.of(method);
    }

    private static String host(String host) {
        if (host.matches(".*[/, ].*")) {
            throw new BadInputException(Words.quote(host) + " is not a host name; write several as a list");
        }
        return Request.normalHost(host);
    }

    /**
     * One way to draw a key from a request.
     *
     * @param depth for an address, its number of bits. For a path, the positions of its segments. For other text, the
     *     length of its start, or 0 for all of it.
     */
    record Probe(String attribute, int depth) {
        /** The depth that stands for the hash of the whole value. */
        static final int HASH = Integer.MIN_VALUE;

        @Nullable
        Object keyOf(Request request) {
            if (attribute.equals(Request.IP)) {
                Address address = request.address();
                return address == null ? null : address.prefix(depth);
            }
            String value = request.get(attribute);
            if (value != null && depth == HASH) {
                return Fingerprint.hashOf(request, attribute, value);
            } else if (value != null && attribute.equals(Request.PATH)) {
                return PathPattern.segmentsAt(value, depth);
            }
            return value == null || depth == 0 ? value : value.substring(0, Math.min(depth, value.length()));
        }
    }

    record Key(Probe probe, Object value) {}

    /** The attribute must have some value, or must have none. */
    record Presence(String attribute, boolean present) implements Condition {
        @Override
        public boolean test(Request request) {
            return (request.get(attribute) != null) == present;
        }

        @Override
        public List<Key> keys() {
            return List.of();
        }
    }

    /** The value must have one of the hashes of some {@link Fingerprint}s. */
    record Hashed(String attribute, Set<CounterKey> hashes) implements Condition {
        @Override
        public boolean test(Request request) {
            String value = request.get(attribute);
            return value != null && hashes.contains(Fingerprint.hashOf(request, attribute, value));
        }

        @Override
        public List<Key> keys() {
            return hashes.stream()
                    .map(hash -> new Key(new Probe(attribute, Probe.HASH), hash))
                    .toList();
        }
    }

    /** The value must be one of some literal values, or match one of some wildcards. */
    record OneOf(String attribute, Set<String> values, List<Glob> wildcards) implements Condition {
        /** Those of the conditions that list values for the attribute. */
        static Stream<OneOf> among(Stream<Condition> conditions, String attribute) {
            return conditions
                    .filter(OneOf.class::isInstance)
                    .map(OneOf.class::cast)
                    .filter(oneOf -> oneOf.attribute.equals(attribute));
        }

        static OneOf of(String attribute, Stream<String> patterns) {
            OneOf condition = new OneOf(attribute, new HashSet<>(), new ArrayList<>(0));
            patterns.map(Glob::new).forEach(glob -> {
                if (glob.isLiteral()) {
                    condition.values.add(glob.prefix());
                } else {
                    condition.wildcards.add(glob);
                }
            });
            return condition;
        }

        @Override
        public boolean test(Request request) {
            String value = request.get(attribute);
            return value != null && (values.contains(value) || matchesAny(wildcards, value));
        }

        @Override
        public List<Key> keys() {
            if (values.size() > MatchIndex.MAX_KEYS
                    || wildcards.stream().anyMatch(glob -> glob.prefix().isEmpty())) {
                return List.of();
            }
            Probe whole = new Probe(attribute, 0);
            return Stream.concat(
                            values.stream().map(value -> new Key(whole, value)),
                            wildcards.stream()
                                    .map(Glob::prefix)
                                    .distinct()
                                    .map(start -> new Key(new Probe(attribute, start.length()), start)))
                    .toList();
        }

        @Override
        public boolean keysSuffice() {
            return wildcards.isEmpty();
        }
    }

    /** The address must be in one of some ranges, or its text must match a wildcard such as {@code 10.1.*}. */
    record InRanges(AddressRanges ranges, List<Glob> wildcards) implements Condition {
        @Override
        public String attribute() {
            return Request.IP;
        }

        static InRanges of(List<String> values) {
            Predicate<String> wildcard = value -> value.contains("*") && value.matches("[\\p{XDigit}.:*]+");
            return new InRanges(
                    AddressRanges.ofClients(
                            values.stream().filter(wildcard.negate()).toList()),
                    values.stream()
                            .filter(wildcard)
                            .map(CaseFolding::fold)
                            .map(Glob::new)
                            .toList());
        }

        @Override
        public boolean test(Request request) {
            Address address = request.address();
            return ranges.contains(address)
                    || (address != null && !wildcards.isEmpty() && matchesAny(wildcards, address.toString()));
        }

        @Override
        public List<Key> keys() {
            return !wildcards.isEmpty()
                    ? List.of()
                    : ranges.ranges().stream()
                            .map(range -> new Key(new Probe(Request.IP, range.bits()), range.start()))
                            .toList();
        }
    }

    private static boolean matchesAny(List<Glob> wildcards, String value) {
        for (int i = 0; i < wildcards.size(); i++) {
            if (wildcards.get(i).matches(value)) {
                return true;
            }
        }
        return false;
    }
}
