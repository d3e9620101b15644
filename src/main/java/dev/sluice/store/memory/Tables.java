package dev.sluice.store.memory;

import dev.sluice.core.Charge;
import dev.sluice.core.Family;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;

/** The table of each family, kept for as long as its rule is in force or a counter of it lives. */
final class Tables {
    private final ConcurrentHashMap<String, Table> byFamily = new ConcurrentHashMap<>();
    private final Budget budget;
    private volatile Set<String> inForce = Set.of();

    Tables(long maxBytes) {
        budget = new Budget(maxBytes, this::shadowBytes);
    }

    Table of(Family family) {
        Table table = byFamily.get(family.id());
        return table != null ? table : open(family);
    }

    /**
     * Whether a decision may start over: the charge has a counter now, or its table was closed and has been replaced.
     */
    boolean create(Table table, Charge charge) {
        return table.create(charge.key()) || (table.closed() && open(charge.family()) != table);
    }

    private Table open(Family family) {
        return byFamily.compute(
                family.id(), (id, old) -> old == null || old.closed() ? new Table(family, budget) : old);
    }

    void configure(List<Family> families) {
        inForce = families.stream().map(Family::id).collect(Collectors.toUnmodifiableSet());
        families.forEach(family -> open(family).follow(family));
    }

    void dropIfUnused(Table table) {
        String id = table.family().id();
        if (!inForce.contains(id) && table.close()) {
            byFamily.remove(id, table);
        }
    }

    Collection<Table> all() {
        return byFamily.values();
    }

    Budget budget() {
        return budget;
    }

    private long shadowBytes() {
        long bytes = 0;
        for (Table table : byFamily.values()) {
            bytes += table.family().shadow() ? table.bytes() : 0;
        }
        return bytes;
    }
}
