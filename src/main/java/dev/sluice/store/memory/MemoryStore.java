package dev.sluice.store.memory;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.core.Charge;
import dev.sluice.core.Clock;
import dev.sluice.core.Family;
import dev.sluice.core.Micros;
import dev.sluice.core.Mode;
import dev.sluice.core.Store;
import dev.sluice.core.Verdict;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Counters in this process.
 *
 * <p>A counter is one atomic reference to an immutable {@link State}. A decision reads its counters' states, then the
 * clock, computes, and publishes by CAS ({@link Commit} for several counters), starting over if another thread came
 * first. Reading the clock second keeps each log in time order. A refusal writes nothing: it only confirms that the
 * states still stand. {@link OpenLog} is a short cut for the commonest charge.
 *
 * <p>A counter is <em>absent</em>, then <em>live</em> from the first charge that fits, then <em>retired</em> by a CAS
 * that only an idle state can lose to, then unlinked. A thread that meets a retired counter unlinks it and goes on, so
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

    private static final Comparator<Charge> COMMIT_ORDER =
            Comparator.<Charge, String>comparing(charge -> charge.family().id()).thenComparing(Charge::key);

    private final Clock clock;
    private final Tables tables;
    private final Sweeper sweeper;
    private volatile boolean wasFull;

    public MemoryStore(Clock clock, long maxBytes) {
        this.clock = clock;
        this.tables = new Tables(maxBytes);
        this.sweeper = new Sweeper(tables, clock);
    }

    @Override
    public CompletableFuture<Verdict> decide(List<Charge> charges, Mode mode) {
        return charges.size() == 1 ? decideOne(charges.get(0), mode) : decideMany(charges, mode);
    }

    /** The common case of {@link #decideMany}, without its arrays. */
    private CompletableFuture<Verdict> decideOne(Charge charge, Mode mode) {
        while (true) {
            Table table = tables.of(charge.family());
            Counter counter = table.find(charge.key());
            boolean plain = mode == Mode.CONSUME && charge.cost() == 1;
            if (plain && counter != null && counter.content() instanceof OpenLog open && open.admit(charge, clock)) {
                return ADMITTED;
            }
            State state = stateOf(table, counter, charge);
            if (state == null) {
                continue;
            }
            long nowMicros = clock.nowMicros();
            boolean refused = !state.read(charge, mode.canRefuse(), nowMicros);
            if (refused || !writes(charge, state, mode, nowMicros)) {
                if (unchanged(table, counter, charge, state)) {
                    return refused ? REFUSED : ADMITTED;
                }
            } else if (counter == null) {
                if (!tables.create(table, charge)) {
                    return full();
                }
            } else {
                State next = apply(state, charge, mode, nowMicros);
                long growth = next.bytes() - state.bytes();
                if (!reserve(table, growth)) {
                    return full();
                }
                next.read(charge, false, nowMicros);
                boolean done = counter.replace(state, plain ? OpenLog.of(next, charge) : next);
                settle(table, growth, done);
                if (done) {
                    return ADMITTED;
                }
            }
        }
    }

    private CompletableFuture<Verdict> decideMany(List<Charge> unordered, Mode mode) {
        Charge[] charges = unordered.toArray(Charge[]::new);
        Arrays.sort(charges, COMMIT_ORDER);
        while (true) {
            CompletableFuture<Verdict> verdict = attempt(charges, mode);
            if (verdict != null) {
                return verdict;
            }
        }
    }

    /** One try at a decision on several counters; null to start over. */
    private @Nullable CompletableFuture<Verdict> attempt(Charge[] charges, Mode mode) {
        int count = charges.length;
        Table[] homes = new Table[count];
        Counter[] counters = new Counter[count];
        State[] states = new State[count];
        for (int i = 0; i < count; i++) {
            homes[i] = tables.of(charges[i].family());
            counters[i] = homes[i].find(charges[i].key());
            State state = stateOf(homes[i], counters[i], charges[i]);
            if (state == null) {
                return null;
            }
            states[i] = state;
        }
        long nowMicros = clock.nowMicros();
        boolean refused = false;
        for (int i = 0; i < count; i++) {
            refused |= !states[i].read(charges[i], mode.canRefuse(), nowMicros);
        }
        boolean writes = false;
        for (int i = 0; i < count; i++) {
            if (!refused && writes(charges[i], states[i], mode, nowMicros)) {
                if (counters[i] == null) {
                    return tables.create(homes[i], charges[i]) ? null : full();
                }
                writes = true;
            } else if (!unchanged(homes[i], counters[i], charges[i], states[i])) {
                return null;
            }
        }
        if (writes) {
            return commit(charges, mode, homes, counters, states, nowMicros);
        }

        return refused ? REFUSED : ADMITTED;
    }

    private @Nullable CompletableFuture<Verdict> commit(
            Charge[] charges, Mode mode, Table[] homes, Counter[] counters, State[] states, long nowMicros) {
        State[] next = states.clone();
        int reserved = 0;
        for (; reserved < charges.length; reserved++) {
            int i = reserved;
            if (writes(charges[i], states[i], mode, nowMicros)) {
                next[i] = apply(states[i], charges[i], mode, nowMicros);
            } else if (counters[i] == null) {
                // Nothing to write and nothing there: a stand-in spares the table an empty counter.
                counters[i] = new Counter(states[i]);
            }
            if (!reserve(homes[i], next[i].bytes() - states[i].bytes())) {
                break;
            }
        }
        boolean room = reserved == charges.length;
        boolean done = room && new Commit(counters, states, next).finish();
        for (int i = 0; i < reserved; i++) {
            settle(homes[i], next[i].bytes() - states[i].bytes(), done);
            if (done) {
                next[i].read(charges[i], false, nowMicros);
            }
        }
        return done ? ADMITTED : room ? null : full();
    }

    /** The counter's state, or an empty one if it is absent; null if it was retired, and is now unlinked. */
    private static @Nullable State stateOf(Table table, @Nullable Counter counter, Charge charge) {
        if (counter == null) {
            return State.empty(charge.family().algorithm());
        }
        State state = counter.state();
        if (state == null) {
            table.unlink(charge.key(), counter);
        }
        return state;
    }

    private static boolean unchanged(Table table, @Nullable Counter counter, Charge charge, State state) {
        return counter == null ? table.find(charge.key()) == null : counter.content() == state;
    }

    private static boolean writes(Charge charge, State state, Mode mode, long nowMicros) {
        return mode != Mode.PEEK
                && charge.cost() > 0
                && !(mode == Mode.REFUND && state.idle(charge.family(), nowMicros));
    }

    private static State apply(State state, Charge charge, Mode mode, long nowMicros) {
        return mode == Mode.REFUND ? state.refund(charge, nowMicros) : state.charge(charge, nowMicros);
    }

    private static boolean reserve(Table table, long growth) {
        return growth <= 0 || table.reserve(growth);
    }

    /** Growth is reserved before a write and returned if it fails; shrinkage is counted once it has succeeded. */
    private static void settle(Table table, long growth, boolean done) {
        table.account(done ? Math.min(growth, 0) : -Math.max(growth, 0));
    }

    private CompletableFuture<Verdict> full() {
        wasFull = true;
        return FULL;
    }

    @Override
    public CompletableFuture<Void> reset(Family family, String key) {
        Table table = tables.of(family);
        Counter counter = table.find(key);
        for (State state; counter != null && (state = counter.state()) != null; ) {
            table.retire(key, counter, state);
        }
        return completedFuture(null);
    }

    @Override
    public void configure(List<Family> families) {
        tables.configure(families);
    }

    /**
     * Frees some idle counters. Steps are sized to visit every counter in ten seconds, or much sooner while requests
     * find no room. For one thread at a time, off the request path.
     */
    public void sweep() {
        boolean urgent = wasFull;
        wasFull = false;
        sweeper.sweep(Math.max(urgent ? 100_000 : 2_000, counters() / 100));
    }

    /** Frees every idle counter, however long that takes. */
    public void sweepAll() {
        // The first call may only finish a pass that was under way.
        sweeper.sweep(Long.MAX_VALUE);
        sweeper.sweep(Long.MAX_VALUE);
    }

    public long counters() {
        return tables.all().stream().mapToLong(Table::size).sum();
    }

    public long usedBytes() {
        return tables.budget().usedBytes();
    }

    public long maxBytes() {
        return tables.budget().maxBytes();
    }
}
