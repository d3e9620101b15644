package dev.sluice.store.memory;

import dev.sluice.algorithm.CounterState;
import dev.sluice.core.Charge;
import dev.sluice.core.Clock;
import dev.sluice.core.Mode;
import dev.sluice.core.Verdict;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One try at a decision on several counters. Used once: a commit's helpers may still read its arrays. */
final class MultiCounterAttempt {
    private static final Comparator<Charge> COMMIT_ORDER =
            Comparator.<Charge, String>comparing(charge -> charge.spec().id()).thenComparing(Charge::key);

    private final CounterTables tables;
    private final Charge[] charges;
    private final Mode mode;
    private final CounterTable[] homes;
    private final Counter[] counters;
    private final CounterState[] states;

    private MultiCounterAttempt(CounterTables tables, Charge[] charges, Mode mode) {
        this.tables = tables;
        this.charges = charges;
        this.mode = mode;
        this.homes = new CounterTable[charges.length];
        this.counters = new Counter[charges.length];
        this.states = new CounterState[charges.length];
    }

    /** Tries until there is a verdict. */
    static Verdict decide(CounterTables tables, List<Charge> unordered, Mode mode, Clock clock) {
        Charge[] charges = unordered.toArray(Charge[]::new);
        Arrays.sort(charges, COMMIT_ORDER);
        Verdict verdict;
        do {
            verdict = new MultiCounterAttempt(tables, charges, mode).run(clock);
        } while (verdict == null);
        return verdict;
    }

    /** Null to start over. */
    private @Nullable Verdict run(Clock clock) {
        for (int i = 0; i < charges.length; i++) {
            homes[i] = tables.of(charges[i].spec());
            counters[i] = homes[i].find(charges[i].key());
            CounterState state = homes[i].stateOf(charges[i].key(), counters[i]);
            if (state == null) {
                return null;
            }
            states[i] = state;
        }
        long nowMicros = clock.nowMicros();
        boolean refused = false;
        for (int i = 0; i < charges.length; i++) {
            refused |= !states[i].read(charges[i], mode.canRefuse(), nowMicros);
        }
        boolean writes = false;
        for (int i = 0; i < charges.length; i++) {
            if (!refused && states[i].isChangedBy(charges[i], mode, nowMicros)) {
                if (counters[i] == null) {
                    return tables.create(homes[i], charges[i]) ? null : Verdict.FULL;
                }
                writes = true;
            } else if (!homes[i].stillHas(charges[i].key(), counters[i], states[i])) {
                return null;
            }
        }
        if (writes) {
            return commit(nowMicros);
        }
        return refused ? Verdict.REFUSED : Verdict.ADMITTED;
    }

    private @Nullable Verdict commit(long nowMicros) {
        CounterState[] next = states.clone();
        int reserved = 0;
        for (; reserved < charges.length; reserved++) {
            int i = reserved;
            if (states[i].isChangedBy(charges[i], mode, nowMicros)) {
                next[i] = states[i].after(charges[i], mode, nowMicros);
            } else if (counters[i] == null) {
                // Nothing to write and nothing there: a stand-in spares the table an empty counter.
                counters[i] = new Counter(states[i]);
            }
            if (!homes[i].reserve(next[i].bytes() - states[i].bytes())) {
                break;
            }
        }
        boolean room = reserved == charges.length;
        boolean done = room && new Commit(counters, states, next).finish();
        for (int i = 0; i < reserved; i++) {
            homes[i].settle(next[i].bytes() - states[i].bytes(), done);
            if (done) {
                next[i].read(charges[i], false, nowMicros);
            }
        }
        return done ? Verdict.ADMITTED : room ? null : Verdict.FULL;
    }
}
