package dev.sluice.engine.stats;

import dev.sluice.engine.decision.Charge;
import dev.sluice.rules.limit.CounterKey;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;

/**
 * Tracks the counters that refuse most often, in bounded memory, with the Misra-Gries algorithm.
 *
 * <p>When the table is full, a new counter takes one vote from every entry, and entries with no votes left are evicted.
 * A counter with more than one in {@code capacity} of all refusals is never evicted. Counts are exact until the table
 * first fills, and are lower bounds after that.
 */
public final class MostRefused {
    /** The attributes of a counter, and how often it refused. */
    public record Refused(CounterKey key, Map<String, String> identity, long refusals) {}

    private static final class Tracked {
        final Map<String, String> identity;
        final long bytes;
        final AtomicLong refusals = new AtomicLong(1);
        long votesLost;

        Tracked(Map<String, String> identity) {
            this.identity = identity;
            this.bytes = ENTRY_BYTES
                    + 2L * identity.values().stream().mapToInt(String::length).sum();
        }
    }

    private static final int ENTRY_BYTES = 400;
    private static final int MAX_ENTRY_BYTES = ENTRY_BYTES + 2 * 1_024;

    private final AtomicLong freeBytes;

    private final int capacity;
    private volatile Map<CounterKey, Tracked> current = new ConcurrentHashMap<>();
    private volatile Map<CounterKey, Tracked> previous = Map.of();

    /** A try-lock for changing the table. A new counter that finds it taken goes uncounted instead of waiting. */
    private final AtomicBoolean changing = new AtomicBoolean();

    /** The tables of all rules share {@code freeBytes}, because there can be very many rules. */
    MostRefused(int capacity, AtomicLong freeBytes) {
        this.freeBytes = freeBytes;
        this.capacity = capacity;
    }

    void add(Charge charge) {
        if (capacity == 0) {
            return;
        }
        Map<CounterKey, Tracked> tracked = current;
        Tracked known = tracked.get(charge.key());
        if (known != null) {
            known.refusals.incrementAndGet();
        } else if (changing.compareAndSet(false, true)) {
            try {
                if (tracked.size() < capacity) {
                    Tracked entry = new Tracked(charge.rule().per().identity(charge.request()));
                    if (entry.bytes <= Math.min(MAX_ENTRY_BYTES, freeBytes.get())
                            && tracked.putIfAbsent(charge.key(), entry) == null) {
                        freeBytes.addAndGet(-entry.bytes);
                    }
                } else {
                    tracked.values().removeIf(entry -> ++entry.votesLost >= entry.refusals.get() && release(entry));
                }
            } finally {
                changing.set(false);
            }
        }
    }

    private boolean release(Tracked entry) {
        freeBytes.addAndGet(entry.bytes);
        return true;
    }

    long bytes() {
        return Stream.of(previous, current)
                .flatMap(table -> table.values().stream())
                .mapToLong(entry -> entry.bytes)
                .sum();
    }

    public List<Refused> top(int count) {
        Map<CounterKey, Refused> entries = new HashMap<>();
        for (Map<CounterKey, Tracked> table : List.of(previous, current)) {
            table.forEach((key, tracked) -> entries.merge(
                    key,
                    new Refused(key, tracked.identity, tracked.refusals.get()),
                    (old, recent) -> new Refused(key, old.identity(), old.refusals() + recent.refusals())));
        }
        return entries.values().stream()
                .sorted(Comparator.comparingLong(Refused::refusals)
                        .reversed()
                        .thenComparing(entry -> entry.identity().toString()))
                .limit(count)
                .toList();
    }

    /** Starts a new period, and drops the refusals from before the period that has just ended. */
    void age() {
        previous = current;
        current = new ConcurrentHashMap<>();
    }
}
