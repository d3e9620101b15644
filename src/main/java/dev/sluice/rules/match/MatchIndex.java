package dev.sluice.rules.match;

import dev.sluice.rules.match.Condition.Probe;
import dev.sluice.rules.request.Request;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Finds the rules, tiers or overrides that match a request without trying them all.
 *
 * <p>Each item is filed under the keys of its most selective condition. A search costs one hash look-up for each kind
 * of key in use, and then tries only what it found there.
 */
public final class MatchIndex<T> {
    /** Up to this many items, trying each is cheaper than a look-up. */
    private static final int FEW = 2;

    /** A longer list is a hash set already, and indexing it would double its memory. A file holds few of them. */
    public static final int MAX_KEYS = 10_000;

    /** An item that a request may match, with the conditions that the index has not checked. */
    public record Candidate<T>(int position, T item, Match rest) {}

    private record Shelf<T>(Probe probe, Map<Object, List<Candidate<T>>> entries) {}

    private final List<Candidate<T>> unfiled = new ArrayList<>();
    private final List<Shelf<T>> shelves;

    public MatchIndex(List<T> items, Function<T, Match> matchOf) {
        Map<Condition.Key, Integer> uses = new HashMap<>();
        if (items.size() > FEW) {
            items.stream()
                    .flatMap(item -> matchOf.apply(item).conditions().stream())
                    .flatMap(condition -> condition.keys().stream())
                    .forEach(key -> uses.merge(key, 1, Integer::sum));
        }
        Map<Probe, Map<Object, List<Candidate<T>>>> filed = new LinkedHashMap<>();
        for (int position = 0; position < items.size(); position++) {
            T item = items.get(position);
            Match match = matchOf.apply(item);
            Condition best = uses.isEmpty() ? null : mostSelective(match, uses);
            if (best == null) {
                unfiled.add(new Candidate<>(position, item, match));
                continue;
            }
            List<Candidate<T>> entry =
                    List.of(new Candidate<>(position, item, best.keysSuffice() ? match.without(best) : match));
            for (Condition.Key key : best.keys()) {
                filed.computeIfAbsent(key.probe(), probe -> new HashMap<>())
                        .merge(key.value(), entry, MatchIndex::join);
            }
        }
        shelves = filed.entrySet().stream()
                .map(shelf -> new Shelf<>(shelf.getKey(), shelf.getValue()))
                .toList();
    }

    private static @Nullable Condition mostSelective(Match match, Map<Condition.Key, Integer> uses) {
        return match.conditions().stream()
                .filter(condition -> !condition.keys().isEmpty())
                .min(Comparator.comparingInt(condition -> condition.keys().stream()
                        .mapToInt(key -> uses.getOrDefault(key, 0))
                        .max()
                        .orElseThrow()))
                .orElse(null);
    }

    private static <T> List<Candidate<T>> join(List<Candidate<T>> earlier, List<Candidate<T>> later) {
        List<Candidate<T>> joined = earlier.size() == 1 ? new ArrayList<>(earlier) : earlier;
        joined.addAll(later);
        return joined;
    }

    /** The items that match, in their original order. */
    public List<T> matching(Request request) {
        return candidates(request).stream()
                .filter(candidate -> candidate.rest().test(request))
                .map(Candidate::item)
                .toList();
    }

    /** The first item that matches. */
    @Nullable
    public T first(Request request) {
        List<Candidate<T>> candidates = candidates(request);
        for (int i = 0; i < candidates.size(); i++) {
            if (candidates.get(i).rest().test(request)) {
                return candidates.get(i).item();
            }
        }
        return null;
    }

    /** The items that may match, in their original order. The list must not be changed. */
    public List<Candidate<T>> candidates(Request request) {
        List<Candidate<T>> candidates = unfiled;
        for (int i = 0; i < shelves.size(); i++) {
            Object key = shelves.get(i).probe().keyOf(request);
            List<Candidate<T>> found =
                    key == null ? null : shelves.get(i).entries().get(key);
            if (found != null) {
                candidates = candidates.isEmpty() ? found : merge(candidates, found);
            }
        }
        return candidates;
    }

    /** Both lists in order of position, with an item that is in both only once. */
    private static <T> List<Candidate<T>> merge(List<Candidate<T>> left, List<Candidate<T>> right) {
        List<Candidate<T>> merged = new ArrayList<>(left.size() + right.size());
        int l = 0;
        int r = 0;
        while (l < left.size() || r < right.size()) {
            int order = l == left.size()
                    ? 1
                    : r == right.size()
                            ? -1
                            : left.get(l).position() - right.get(r).position();
            merged.add(order <= 0 ? left.get(l) : right.get(r));
            l += order <= 0 ? 1 : 0;
            r += order >= 0 ? 1 : 0;
        }
        return merged;
    }
}
