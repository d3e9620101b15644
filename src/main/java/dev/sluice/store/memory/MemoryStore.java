package dev.sluice.store.memory;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.algorithm.CounterState;
import dev.sluice.core.Charge;
import dev.sluice.core.Clock;
import dev.sluice.core.CounterSpec;
import dev.sluice.core.Micros;
import dev.sluice.core.Mode;
import dev.sluice.core.Store;
import dev.sluice.core.Verdict;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Counters in this process.
 *
 * <p>A counter is one atomic reference to an immutable {@link CounterState}. A decision reads its counters' states, then the
 * clock, computes, and publishes by CAS (a {@link Commit} for several counters), starting over if another thread came
 * first. Reading the clock second keeps each log in time order. A refusal writes nothing: it only confirms that the
 * states still stand. {@link AppendableLog} is a short cut for the commonest charge.
 *
 * <p>A counter is <em>absent</em>, then <em>live</em> from the first charge that fits, then <em>retired</em> by a CAS
 * that fails if a charge came first, then unlinked. A thread that meets a retired counter unlinks it and goes on, so
 * no charge lands in a counter that nobody will read again.
 *
 * <p>Decisions on live counters are lock-free. Creating and unlinking one takes a bin lock of the map. Charges are
 * linearizable, at their reading of the clock. A peek or refusal can miss a charge that has read the clock but is not
 * yet published, and near the end of the budget, room that a racing thread holds for a moment counts as taken.
 */
public final class MemoryStore implements Store {
    /** How often {@link #sweep()} is meant to run. */
    public static final long SWEEP_MICROS = 100 * Micros.MILLI;

    private static final CompletableFuture<Verdict> ADMITTED = completedFuture(Verdict.ADMITTED);
    private static final CompletableFuture<Verdict> REFUSED = completedFuture(Verdict.REFUSED);
    private static final CompletableFuture<Verdict> FULL = completedFuture(Verdict.FULL);

    private final Clock clock;
    private final CounterTables tables;
    private final Sweeper sweeper;
    private volatile boolean wasFull;

    public MemoryStore(Clock clock, long maxBytes) {
        this.clock = clock;
        this.tables = new CounterTables(maxBytes);
        this.sweeper = new Sweeper(tables, clock);
    }

    @Override
    public CompletableFuture<Verdict> decide(List<Charge> charges, Mode mode) {
        Verdict verdict;
        do {
            verdict = charges.size() == 1
                    ? attempt(charges.get(0), mode)
                    : MultiCounterAttempt.decide(tables, charges, mode, clock);
        } while (verdict == null);
        if (verdict == Verdict.FULL) {
            wasFull = true;
            return FULL;
        }
        return verdict == Verdict.ADMITTED ? ADMITTED : REFUSED;
    }

    /** One try on one counter, which needs no arrays and no commit. Null to start over. */
    private @Nullable Verdict attempt(Charge charge, Mode mode) {
        CounterTable table = tables.of(charge.spec());
        Counter counter = table.find(charge.key());
        boolean plain = mode == Mode.CONSUME && charge.cost() == 1;
        if (plain && counter != null && counter.content() instanceof AppendableLog open && open.admit(charge, clock)) {
            return Verdict.ADMITTED;
        }
        CounterState state = table.stateOf(charge.key(), counter);
        if (state == null) {
            return null;
        }
        long nowMicros = clock.nowMicros();
        Verdict verdict = state.read(charge, mode.canRefuse(), nowMicros) ? Verdict.ADMITTED : Verdict.REFUSED;
        if (verdict == Verdict.REFUSED || !state.isChangedBy(charge, mode, nowMicros)) {
            return table.stillHas(charge.key(), counter, state) ? verdict : null;
        } else if (counter == null) {
            return tables.create(table, charge) ? null : Verdict.FULL;
        }
        CounterState next = state.after(charge, mode, nowMicros);
        long growth = next.bytes() - state.bytes();
        if (!table.reserve(growth)) {
            return Verdict.FULL;
        }
        next.read(charge, false, nowMicros);
        boolean done = counter.replace(state, plain ? AppendableLog.of(next, charge) : next);
        table.settle(growth, done);
        return done ? Verdict.ADMITTED : null;
    }

    @Override
    public CompletableFuture<Void> reset(CounterSpec spec, String key) {
        CounterTable table = tables.of(spec);
        Counter counter = table.find(key);
        for (CounterState state; counter != null && (state = counter.state()) != null; ) {
            table.retire(key, counter, state);
        }
        return completedFuture(null);
    }

    @Override
    public void configure(List<CounterSpec> specs) {
        tables.configure(specs);
    }

    /**
     * Frees some idle counters. Steps are sized to visit every counter in ten seconds, or much sooner while requests
     * find no room. For one thread at a time, off the request path.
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

    public long counters() {
        return tables.all().stream().mapToLong(CounterTable::size).sum();
    }

    public long usedBytes() {
        return tables.budget().usedBytes();
    }

    public long maxBytes() {
        return tables.budget().maxBytes();
    }
}
