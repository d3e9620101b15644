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

    private record Entry<T>(int position, T item, Match rest) {}

    private record Shelf<T>(Probe probe, Map<Object, List<Entry<T>>> entries) {}

    private final List<Entry<T>> unfiled = new ArrayList<>();
    private final List<Shelf<T>> shelves;

    public MatchIndex(List<T> items, Function<T, Match> matchOf) {
        Map<Condition.Key, Integer> uses = new HashMap<>();
        if (items.size() > FEW) {
            items.stream()
                    .flatMap(item -> matchOf.apply(item).conditions().stream())
                    .flatMap(condition -> condition.keys().stream())
                    .forEach(key -> uses.merge(key, 1, Integer::sum));
        }
        Map<Probe, Map<Object, List<Entry<T>>>> filed = new LinkedHashMap<>();
        for (int position = 0; position < items.size(); position++) {
            T item = items.get(position);
            Match match = matchOf.apply(item);
            Condition best = uses.isEmpty() ? null : mostSelective(match, uses);
            if (best == null) {
                unfiled.add(new Entry<>(position, item, match));
                continue;
            }
            List<Entry<T>> entry =
                    List.of(new Entry<>(position, item, best.keysSuffice() ? match.without(best) : match));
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

    private static <T> List<Entry<T>> join(List<Entry<T>> earlier, List<Entry<T>> later) {
        List<Entry<T>> joined = earlier.size() == 1 ? new ArrayList<>(earlier) : earlier;
        joined.addAll(later);
        return joined;
    }

    /** The items that match, in their original order. */
    public List<T> matching(Request request) {
        List<Entry<T>> candidates = candidates(request);
        if (candidates.size() == 1) {
            Entry<T> only = candidates.get(0);
            return only.rest().test(request) ? List.of(only.item()) : List.of();
        }
        List<T> items = new ArrayList<>(candidates.size());
        for (int i = 0; i < candidates.size(); i++) {
            if (candidates.get(i).rest().test(request)) {
                items.add(candidates.get(i).item());
            }
        }
        return items;
    }

    /** The first item that matches. */
    @Nullable
    public T first(Request request) {
        List<Entry<T>> candidates = candidates(request);
        for (int i = 0; i < candidates.size(); i++) {
            if (candidates.get(i).rest().test(request)) {
                return candidates.get(i).item();
            }
        }
        return null;
    }

    private List<Entry<T>> candidates(Request request) {
        List<Entry<T>> candidates = unfiled;
        for (int i = 0; i < shelves.size(); i++) {
            Object key = shelves.get(i).probe().keyOf(request);
            List<Entry<T>> found = key == null ? null : shelves.get(i).entries().get(key);
            if (found != null) {
                candidates = candidates.isEmpty() ? found : merge(candidates, found);
            }
        }
        return candidates;
    }

    /** Both lists in order of position, with an item that is in both only once. */
    private static <T> List<Entry<T>> merge(List<Entry<T>> left, List<Entry<T>> right) {
        List<Entry<T>> merged = new ArrayList<>(left.size() + right.size());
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
