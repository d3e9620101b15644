package dev.sluice.store.memory;

import dev.sluice.core.Charge;
import dev.sluice.core.CounterSpec;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;

/** The table of each spec, kept for as long as its rule is in force or a counter of it lives. */
final class CounterTables {
    private final ConcurrentHashMap<String, CounterTable> bySpec = new ConcurrentHashMap<>();
    private final MemoryBudget budget;
    private volatile Set<String> inForce = Set.of();

    CounterTables(long maxBytes) {
        budget = new MemoryBudget(maxBytes, this::shadowBytes);
    }

    CounterTable of(CounterSpec spec) {
        CounterTable table = bySpec.get(spec.id());
        return table != null ? table : open(spec);
    }

    /**
     * Whether a decision may start over: the charge has a counter now, or its table was closed and has been replaced.
     */
    boolean create(CounterTable table, Charge charge) {
        return table.create(charge.key()) || (table.closed() && open(charge.spec()) != table);
    }

    private CounterTable open(CounterSpec spec) {
        return bySpec.compute(
                spec.id(), (id, old) -> old == null || old.closed() ? new CounterTable(spec, budget) : old);
    }

    void configure(List<CounterSpec> specs) {
        inForce = specs.stream().map(CounterSpec::id).collect(Collectors.toUnmodifiableSet());
        specs.forEach(spec -> open(spec).follow(spec));
    }

    void dropIfUnused(CounterTable table) {
        String id = table.spec().id();
        if (!inForce.contains(id) && table.close()) {
            bySpec.remove(id, table);
        }
    }

    Collection<CounterTable> all() {
        return bySpec.values();
    }

    MemoryBudget budget() {
        return budget;
    }

    private long shadowBytes() {
        long bytes = 0;
        for (CounterTable table : bySpec.values()) {
            bytes += table.spec().shadow() ? table.bytes() : 0;
        }
        return bytes;
    }
}
