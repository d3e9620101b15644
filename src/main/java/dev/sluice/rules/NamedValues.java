package dev.sluice.rules;

import dev.sluice.rules.match.Glob;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** The values that the rules name for each attribute that a credential supplies, in the order of the file. */
public final class NamedValues {
    private record Wildcard(Glob glob, int rank) {}

    private record Ranks(Map<String, Integer> literals, List<Wildcard> wildcards) {}

    private final Map<String, List<String>> patterns;

    /** Few claims are lists, so an attribute's ranks are worked out when they are first needed. */
    private final Map<String, Ranks> ranks = new ConcurrentHashMap<>();

    public NamedValues(Map<String, List<String>> patterns) {
        this.patterns = patterns;
    }

    /** The values of all these, with those of the earlier ones first. */
    static NamedValues concat(Stream<NamedValues> all) {
        Map<String, List<String>> joined = new HashMap<>();
        all.forEach(each -> each.patterns.forEach((attribute, values) ->
                joined.computeIfAbsent(attribute, name -> new ArrayList<>()).addAll(values)));
        return new NamedValues(joined);
    }

    public List<String> of(String attribute) {
        return patterns.getOrDefault(attribute, List.of());
    }

    /** How early the value is named, or {@link Integer#MAX_VALUE} if it is not. */
    public int rank(String attribute, String value) {
        Ranks known = ranks.computeIfAbsent(attribute, this::ranks);
        int rank = known.literals().getOrDefault(value, Integer.MAX_VALUE);
        for (Wildcard wildcard : known.wildcards()) {
            rank = wildcard.rank() < rank && wildcard.glob().matches(value) ? wildcard.rank() : rank;
        }
        return rank;
    }

    private Ranks ranks(String attribute) {
        Ranks made = new Ranks(new HashMap<>(), new ArrayList<>());
        List<String> named = of(attribute);
        for (int rank = 0; rank < named.size(); rank++) {
            Glob glob = new Glob(named.get(rank));
            if (glob.isLiteral()) {
                made.literals().putIfAbsent(glob.prefix(), rank);
            } else if (!named.get(rank).equals("*")) {
                made.wildcards().add(new Wildcard(glob, rank));
            }
        }
        return made;
    }
}
