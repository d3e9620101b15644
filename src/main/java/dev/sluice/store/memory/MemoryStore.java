package dev.sluice.store.memory;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.ChargeLists;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.LocalStore;
import dev.sluice.engine.decision.Plan;
import dev.sluice.engine.decision.Stamp;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Mode;
import dev.sluice.store.algorithm.CounterState;
import dev.sluice.store.algorithm.Entry;
import dev.sluice.store.algorithm.LogEdits;
import dev.sluice.store.algorithm.SlidingLog;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.Micros;
import java.lang.ref.WeakReference;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Counters in this process.
 *
 * <p>A counter is a {@link Cell}, which has one atomic reference to its {@link CounterState}. An {@link Attempt} reads
 * its counters' states, then the clock, computes, and publishes them in a {@link Commit}. It retries if another thread
 * changed one of them first. Reading the clock after the states keeps each log in time order. A refusal writes nothing,
 * and neither does a charge of 0: they only confirm that the states are unchanged.
 *
 * <p>A counter is <em>absent</em>, then <em>live</em> from the first charge that fits, then <em>retired</em> by a CAS
 * that fails if a charge came first, then unlinked. A thread that meets a retired counter unlinks it and goes on, so no
 * charge lands in a counter that nobody will read again.
 *
 * <p>Decisions on live counters are lock-free. Creating and unlinking one takes a bin lock of the map. Charges are
 * linearizable, at their reading of the clock. A peek or refusal can miss a charge that has read the clock but is not
 * yet published, and near the end of the budget, room that a racing thread holds for a moment counts as taken.
 */
public final class MemoryStore implements LocalStore {
    /** How often {@link #sweep()} is meant to run. */
    public static final long SWEEP_MICROS = 100 * Micros.MILLI;

    private static final Plan.Part<Plan> HOLDS =
            new Plan.Part<>(plan -> new Plan(plan.spec().forHolds()));

    /** An attempt refers to the tables that it used last. The reference is weak, so that an idle thread does not keep those alive. */
    private final ThreadLocal<WeakReference<Attempt>> attempts =
            ThreadLocal.withInitial(() -> new WeakReference<>(null));

    private final Clock clock;
    private final CounterTables tables;
    private final Sweeper sweeper;
    private final MemoryImage image;
    private volatile boolean wasFull;

    public MemoryStore(Clock clock, long maxBytes) {
        this.clock = clock;
        ChangeQueue changes = new ChangeQueue(maxBytes);
        this.tables = new CounterTables(maxBytes, changes, clock);
        this.image = new MemoryImage(tables, changes, clock);
        this.sweeper = new Sweeper(tables, clock);
    }

    @Override
    public Decision decideNow(List<Charge> asked, Mode mode) {
        List<Charge> charges = ChargeLists.any(asked, charge -> charge.isCharged() || charge.readingCount() > 0)
                ? asked.stream().map(Charge::withoutAnswer).toList()
                : asked;
        if (!mode.charges() || !ChargeLists.any(charges, charge -> charge.holdId() != 0)) {
            return decideAll(charges, mode);
        }
        Stream<Charge> markers =
                charges.stream().filter(charge -> charge.holdId() != 0).map(MemoryStore::marker);
        Decision decision = decideAll(Stream.concat(charges.stream(), markers).toList(), mode);
        return decision.failed()
                ? decision
                : decision.withReceipts(decision.receipts().subList(0, charges.size()));
    }

    /**
     * Returns the marker for a held charge. It is a charge on a separate counter, which exists while the hold is open.
     */
    public static Charge marker(Charge held) {
        CounterKey key =
                new CounterKey(held.key().high() ^ held.storedId(), held.key().low());
        return held.on(HOLDS.of(held.plan()), key, List.of(), 1, 0);
    }

    /** Closes the charge's hold. Returns when the charge was made, or null if the hold was not open. */
    public @Nullable Stamp closeHold(Charge held) {
        Charge marker = marker(held);
        CounterState state = remove(tables.of(marker.plan()), marker.key());
        List<Entry> open = state instanceof SlidingLog log ? log.entries(marker.spec(), clock.nowMicros()) : List.of();
        return open.isEmpty() ? null : Stamp.at(open.get(0).micros());
    }

    /**
     * Frees a rule's slots that have no open hold. Call it after a restart, when only the slots of permits can still be
     * in use.
     */
    public void freeSlotsWithoutHolds(CounterSpec slots) {
        // A marker's key has the same low half as that of its counter.
        record Held(long keyLow, long micros) {}
        Set<Held> held = new HashSet<>();
        CounterSpec markers = slots.forHolds();
        keys(markers)
                .forEachRemaining(key ->
                        entries(markers, key).forEach(entry -> held.add(new Held(key.low(), entry.micros()))));
        keys(slots).forEachRemaining(key -> {
            List<Entry> gone = entries(slots, key).stream()
                    .filter(entry -> !held.contains(new Held(key.low(), entry.micros())))
                    .toList();
            update(
                    new Charge(slots, key, List.of(), 0),
                    0,
                    (state, nowMicros) -> gone.isEmpty() ? state : LogEdits.without((SlidingLog) state, gone));
        });
    }

    /** The entries of a log that still count, oldest first. There are none for any other kind of counter. */
    public List<Entry> entries(CounterSpec spec, CounterKey key) {
        return find(spec, key) instanceof SlidingLog log ? log.entries(spec, clock.nowMicros()) : List.of();
    }

    private Decision decideAll(List<Charge> charges, Mode mode) {
        Attempt attempt = attempts.get().get();
        if (attempt == null) {
            attempt = new Attempt();
            attempts.set(new WeakReference<>(attempt));
        }
        Decision result;
        do {
            result = attempt.run(tables, charges, mode, clock);
        } while (result == null);
        if (result.verdict() == Verdict.FULL) {
            wasFull = true;
        }
        return result;
    }

    @Override
    public CompletableFuture<Boolean> settle(Charge receipt, long cost) {
        boolean held = receipt.holdId() != 0;
        Stamp stamp = held ? closeHold(receipt) : requireNonNull(receipt.stamp());
        if (stamp == null) {
            return completedFuture(false);
        }
        Charge found = receipt.answered(receipt.readings(), stamp);
        return completedFuture((held && cost == receipt.cost())
                || update(receipt, stamp.fromMicros(), (state, nowMicros) -> state.settle(found, cost, nowMicros)));
    }

    /** A change to one counter. It may be applied more than once, and returns the same state to change nothing. */
    public interface Update {
        CounterState apply(CounterState state, long nowMicros);
    }

    /**
     * Changes the charge's counter atomically. Returns false if there was nothing to change, or no room for it.
     *
     * @param fromMicros the update leaves the history before this time as it is
     */
    public boolean update(Charge charge, long fromMicros, Update update) {
        while (true) {
            CounterTable table = tables.of(charge.plan());
            Cell counter = table.find(charge.key());
            CounterState state = table.stateOf(counter);
            if (state == null) {
                continue;
            }
            CounterState next = update.apply(state, clock.nowMicros());
            long growth = next.bytes() - state.bytes();
            if (next == state
                    || (counter == null ? tables.create(table, charge) != null : !table.reserve(growth, charge))) {
                return false;
            } else if (counter != null) {
                boolean done = counter.replace(state, next);
                table.account(growth, done);
                if (done) {
                    table.onChanged(counter, fromMicros);
                    return true;
                }
            }
        }
    }

    @Override
    public CompletableFuture<Void> reset(CounterSpec spec, CounterKey key) {
        remove(tables.of(spec), key);
        return completedFuture(null);
    }

    /** Retires a counter. Returns its last state, unless there was none or another thread came first. */
    private static @Nullable CounterState remove(CounterTable table, CounterKey key) {
        Cell cell = table.find(key);
        for (CounterState state; cell != null && (state = cell.state()) != null; ) {
            if (table.retire(cell, state)) {
                table.onChanged(cell, 0);
                return state;
            }
        }
        return null;
    }

    @Override
    public void configure(List<CounterSpec> specs) {
        tables.configure(specs);
    }

    /**
     * Frees some idle counters. Steps are sized to visit every counter in ten seconds, or much sooner while requests
     * find no room. Call it from one background thread.
     */
    public void sweep() {
        boolean urgent = wasFull;
        wasFull = false;
        sweeper.sweep(Math.max(urgent ? 100_000 : 500, counters() / 100));
    }

    /** Frees every idle counter, however long that takes. */
    public void sweepAll() {
        // The first call may only finish a pass that was under way.
        sweeper.sweep(Long.MAX_VALUE);
        sweeper.sweep(Long.MAX_VALUE);
    }

    /** The counter's state, or null if there is no such counter. */
    public @Nullable CounterState find(CounterSpec spec, CounterKey key) {
        Cell counter = tables.of(spec).find(key);
        return counter == null ? null : counter.snapshot();
    }

    /** Whether the charge's counter exists and is not idle. */
    public boolean isLive(Charge charge) {
        CounterState state = find(charge.spec(), charge.key());
        return state != null && !state.idle(charge.spec(), clock.nowMicros());
    }

    /** The specs that have counters here. */
    public Stream<CounterSpec> specs() {
        return tables.all().stream().filter(table -> table.size() > 0).map(CounterTable::spec);
    }

    /** The keys of a spec's counters. Those that are added meanwhile may or may not be among them. */
    public Iterator<CounterKey> keys(CounterSpec spec) {
        return tables.of(spec).keys();
    }

    public MemoryImage image() {
        return image;
    }

    public long counters() {
        return tables.all().stream().mapToLong(CounterTable::size).sum();
    }

    public long usedBytes() {
        return tables.budget().usedBytes();
    }

    public long maxBytes() {
        return tables.budget().maxBytes();
    }

    /** Changes the budget. No counter is dropped to fit it. */
    public void setMaxBytes(long bytes) {
        tables.budget().setMaxBytes(bytes);
    }
}
