package dev.sluice.store.memory;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Plan;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.store.flood.FloodControl;
import dev.sluice.support.time.Clock;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The table of each spec, kept for as long as its rule is in force or one of its counters lives. */
final class CounterTables {
    private final ConcurrentHashMap<String, CounterTable> bySpec = new ConcurrentHashMap<>();
    private final Plan.Part<CounterTable> bound = new Plan.Part<>(plan -> of(plan.spec()));
    private final MemoryBudget budget;
    private final ChangeQueue changes;
    private volatile @Nullable Map<String, CounterSpec> inForce;
    private volatile List<CounterTable> yielding = List.of();

    private final Clock clock;

    CounterTables(long maxBytes, ChangeQueue changes, Clock clock) {
        this.clock = clock;
        this.budget = new MemoryBudget(maxBytes, this::yieldingBytes, new FloodControl(clock));
        this.changes = changes;
    }

    /**
     * Returns the plan's cached table. The table of a rule in force is never closed. Any other is closed once it is
     * empty, and must then be looked up again by its id.
     */
    CounterTable of(Plan plan) {
        CounterTable table = bound.of(plan);
        return table.closed() ? of(plan.spec()) : table;
    }

    CounterTable of(CounterSpec spec) {
        CounterTable table = bySpec.get(spec.id());
        return table != null ? table : open(spec);
    }

    /** Creates the charge's counter. Returns null if the decision can be retried, or a refusal if there is no room. */
    @Nullable
    Decision create(CounterTable table, Charge charge) {
        if (table.create(charge) || (table.closed() && open(charge.spec()) != table)) {
            return null;
        }
        return table.isAtItsLimit(table.size())
                ? budget.floods().refusalUntilExpiry(charge.spec())
                : budget.floods().refusal(charge.spec());
    }

    private CounterTable open(CounterSpec spec) {
        CounterTable table = bySpec.compute(
                spec.id(),
                (id, old) -> old == null || old.closed() ? new CounterTable(spec, budget, changes, clock) : old);
        if (givesWay(table) && !yielding.contains(table)) {
            listYielding();
        }
        return table;
    }

    void configure(List<CounterSpec> specs) {
        inForce = specs.stream().collect(Collectors.toUnmodifiableMap(CounterSpec::id, spec -> spec));
        specs.forEach(spec -> open(spec).follow(spec));
        bySpec.values().stream().filter(table -> table.spec().isForHolds()).forEach(table -> {
            CounterSpec rule = ruleOf(table);
            table.follow(rule == null ? table.spec() : rule.forHolds());
        });
        budget.floods().follow(specs);
        listYielding();
    }

    private void listYielding() {
        yielding = bySpec.values().stream()
                .filter(this::givesWay)
                .sorted(Comparator.comparing(table -> ruleOf(table) != null))
                .toList();
    }

    private boolean givesWay(CounterTable table) {
        CounterSpec rule = ruleOf(table);
        return rule == null || rule.shadow();
    }

    /** The spec of the table's rule, or null if that rule was removed. */
    private @Nullable CounterSpec ruleOf(CounterTable table) {
        Map<String, CounterSpec> rules = inForce;
        return rules == null ? table.spec() : rules.get(table.spec().ruleId());
    }

    void dropIfUnused(CounterTable table) {
        Map<String, CounterSpec> rules = inForce;
        if ((rules == null || !rules.containsKey(table.spec().id())) && table.close()) {
            bySpec.remove(table.spec().id(), table);
            if (yielding.contains(table)) {
                listYielding();
            }
        }
    }

    Collection<CounterTable> all() {
        return bySpec.values();
    }

    /** Returns the tables whose counters are evicted when memory is short, those of removed rules first. */
    List<CounterTable> yielding() {
        return yielding;
    }

    MemoryBudget budget() {
        return budget;
    }

    private long yieldingBytes() {
        return yielding.stream().mapToLong(CounterTable::bytes).sum();
    }
}
