package dev.sluice.store.memory;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Receipt;
import dev.sluice.engine.decision.Result;
import dev.sluice.engine.decision.Store;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Mode;
import dev.sluice.store.algorithm.CounterState;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.Micros;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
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
    public CompletableFuture<Result> decide(List<Charge> charges, Mode mode) {
        Result result;
        do {
            result = charges.size() == 1
                    ? attempt(charges.get(0), mode)
                    : new MultiCounterAttempt(tables, charges, mode).run(clock);
        } while (result == null);
        if (result.verdict() == Verdict.FULL) {
            wasFull = true;
        }
        return completedFuture(result);
    }

    /** One try on one counter, which needs no arrays and no commit. Returns null to start over. */
    private @Nullable Result attempt(Charge charge, Mode mode) {
        CounterTable table = tables.of(charge.spec());
        Counter counter = table.find(charge.key());
        boolean plain = mode == Mode.CONSUME
                && charge.cost() == 1
                && charge.required() == 1
                && charge.spec().sliceMicros() == 0;
        if (plain && counter != null && counter.content() instanceof AppendableLog log) {
            Receipt receipt = log.admit(charge, clock);
            if (receipt != null) {
                table.onChanged(
                        charge.key(), counter, requireNonNull(receipt.stamp()).fromMicros());
                return new Result(Verdict.ADMITTED, List.of(receipt));
            }
        }
        CounterState state = table.stateOf(charge.key(), counter);
        if (state == null) {
            return null;
        }
        long nowMicros = clock.nowMicros();
        boolean refused = mode.canRefuse() && !state.fits(charge, nowMicros);
        if (refused || !state.isChangedBy(charge, mode, nowMicros)) {
            Receipt receipt = state.receipt(charge, mode, refused, nowMicros);
            return table.stillHas(charge.key(), counter, state)
                    ? new Result(refused ? Verdict.REFUSED : Verdict.ADMITTED, List.of(receipt))
                    : null;
        } else if (counter == null) {
            return tables.create(table, charge);
        }
        CounterState next = state.after(charge, mode, nowMicros);
        long growth = next.bytes() - state.bytes();
        if (!table.reserve(growth, charge)) {
            return tables.budget().guard().refusal(charge);
        }
        Receipt receipt = next.receipt(charge, mode, false, nowMicros);
        boolean done = counter.replace(state, plain ? AppendableLog.of(next, receipt) : next);
        table.account(growth, done);
        if (!done) {
            return null;
        }
        table.onChanged(charge.key(), counter, mode == Mode.REFUND ? 0 : nowMicros);
        return new Result(Verdict.ADMITTED, List.of(receipt));
    }

    @Override
    public CompletableFuture<Boolean> settle(Receipt receipt, long cost) {
        long fromMicros = requireNonNull(receipt.stamp()).fromMicros();
        return completedFuture(
                update(receipt.charge(), fromMicros, (state, nowMicros) -> state.settle(receipt, cost, nowMicros)));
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
            CounterTable table = tables.of(charge.spec());
            Counter counter = table.find(charge.key());
            CounterState state = table.stateOf(charge.key(), counter);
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
                    table.onChanged(charge.key(), counter, fromMicros);
                    return true;
                }
            }
        }
    }

    @Override
    public CompletableFuture<Void> reset(CounterSpec spec, CounterKey key) {
        CounterTable table = tables.of(spec);
        Counter counter = table.find(key);
        for (CounterState state; counter != null && (state = counter.state()) != null; ) {
            table.retire(key, counter, state);
        }
        if (counter != null) {
            table.onChanged(key, counter, 0);
        }
        return completedFuture(null);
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
        Counter counter = tables.of(spec).find(key);
        return counter == null ? null : counter.snapshot();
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
