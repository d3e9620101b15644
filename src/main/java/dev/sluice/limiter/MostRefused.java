package dev.sluice.limiter;

import dev.sluice.rules.Claim;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;

/**
 * The counters that refuse most often, in bounded memory (Misra and Gries's summary).
 *
 * <p>When the table is full, a newcomer takes one vote from every entry, and those left with none make room. Whoever
 * has more than one in {@code capacity} of the refusals stays. Counts are exact until the table first fills, and lower
 * bounds after that.
 */
public final class MostRefused {
    /** The attributes of a counter, and how often it refused. */
    public record Entry(Map<String, String> identity, long refusals) {}

    private static final class Tracked {
        final Map<String, String> identity;
        final AtomicLong refusals = new AtomicLong(1);
        long votesLost;

        Tracked(Map<String, String> identity) {
            this.identity = identity;
        }
    }

    private final int capacity;
    private final Map<String, Tracked> tracked = new ConcurrentHashMap<>();

    /** Held to change the table. Nobody waits for it: a newcomer that finds it taken goes uncounted. */
    private final AtomicBoolean changing = new AtomicBoolean();

    MostRefused(int capacity) {
        this.capacity = capacity;
    }

    void add(Claim claim) {
        Tracked known = tracked.get(claim.charge().key());
        if (known != null) {
            known.refusals.incrementAndGet();
        } else if (changing.compareAndSet(false, true)) {
            try {
                if (tracked.size() < capacity) {
                    tracked.putIfAbsent(
                            claim.charge().key(), new Tracked(claim.rule().per().identity(claim.request())));
                } else {
                    tracked.values().removeIf(entry -> ++entry.votesLost >= entry.refusals.get());
                }
            } finally {
                changing.set(false);
            }
        }
    }

    public List<Entry> top(int count) {
        return tracked.values().stream()
                .map(entry -> new Entry(entry.identity, entry.refusals.get()))
                .sorted(Comparator.comparingLong(Entry::refusals)
                        .reversed()
                        .thenComparing(entry -> entry.identity().toString()))
                .limit(count)
                .toList();
    }

    public void clear() {
        tracked.clear();
    }
}
