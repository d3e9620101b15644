package dev.sluice.store.memory;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Receipt;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.rules.limit.Mode;
import dev.sluice.store.algorithm.CounterState;
import dev.sluice.support.time.Clock;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One try at a decision on several counters. It is used once, because a commit's helpers may still read its arrays. */
final class MultiCounterAttempt {
    private final CounterTables tables;
    private final List<Charge> charges;
    private final Mode mode;
    private final CounterTable[] homes;
    private final Cell[] cells;
    private final CounterState[] states;

    MultiCounterAttempt(CounterTables tables, List<Charge> charges, Mode mode) {
        this.tables = tables;
        this.charges = charges;
        this.mode = mode;
        this.homes = new CounterTable[charges.size()];
        this.cells = new Cell[charges.size()];
        this.states = new CounterState[charges.size()];
    }

    /** Returns null if another thread came first, and the decision must start over. */
    @Nullable
    Decision run(Clock clock) {
        for (int i = 0; i < states.length; i++) {
            Charge charge = charges.get(i);
            homes[i] = tables.of(charge.plan());
            cells[i] = homes[i].find(charge.key());
            CounterState state = homes[i].stateOf(cells[i]);
            if (state == null) {
                return null;
            }
            states[i] = state;
        }
        long nowMicros = clock.nowMicros();
        boolean refused = false;
        for (int i = 0; mode.canRefuse() && !refused && i < states.length; i++) {
            refused = !states[i].fits(charges.get(i), nowMicros);
        }
        boolean writes = false;
        for (int i = 0; i < states.length; i++) {
            Charge charge = charges.get(i);
            if (!refused && states[i].isChangedBy(charge, mode, nowMicros)) {
                if (cells[i] == null) {
                    return tables.create(homes[i], charge);
                }
                writes = true;
            } else if (!homes[i].stillHas(charge.key(), cells[i], states[i])) {
                return null;
            }
        }
        return writes ? commit(nowMicros) : result(states, refused, nowMicros);
    }

    private @Nullable Decision commit(long nowMicros) {
        CounterState[] next = states.clone();
        int reserved = 0;
        for (; reserved < next.length; reserved++) {
            int i = reserved;
            if (states[i].isChangedBy(charges.get(i), mode, nowMicros)) {
                next[i] = states[i].after(charges.get(i), mode, nowMicros);
            } else if (cells[i] == null) {
                // There is nothing to write here, so a stand-in spares the table an empty counter.
                cells[i] = new Cell(charges.get(i).key(), states[i], Cell.UNCHANGED);
            }
            if (!homes[i].reserve(next[i].bytes() - states[i].bytes(), charges.get(i))) {
                break;
            }
        }
        boolean room = reserved == next.length;
        boolean done = room && new Commit(cells, states, next, commitOrder()).finish();
        for (int i = 0; i < reserved; i++) {
            homes[i].account(next[i].bytes() - states[i].bytes(), done);
            if (done && next[i] != states[i]) {
                homes[i].onChanged(cells[i], mode == Mode.REFUND ? 0 : nowMicros);
            }
        }
        return done
                ? result(next, false, nowMicros)
                : room ? null : tables.budget().guard().refusal(charges.get(reserved));
    }

    /** The indexes of the charges, in the one order in which every commit takes its counters. */
    private int[] commitOrder() {
        int[] order = new int[states.length];
        for (int i = 0; i < order.length; i++) {
            int place = i;
            for (; place > 0 && comesBefore(charges.get(i), charges.get(order[place - 1])); place--) {
                order[place] = order[place - 1];
            }
            order[place] = i;
        }
        return order;
    }

    private static boolean comesBefore(Charge one, Charge other) {
        int byKey = one.key().compareTo(other.key());
        return byKey != 0 ? byKey < 0 : one.spec().id().compareTo(other.spec().id()) < 0;
    }

    private Decision result(CounterState[] outcome, boolean refused, long nowMicros) {
        Receipt[] receipts = new Receipt[outcome.length];
        for (int i = 0; i < receipts.length; i++) {
            receipts[i] = outcome[i].receipt(charges.get(i), mode, refused, nowMicros);
        }
        return new Decision(refused ? Verdict.REFUSED : Verdict.ADMITTED, List.of(receipts));
    }
}
