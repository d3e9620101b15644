package dev.sluice.store.memory;

import static java.util.Objects.requireNonNull;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.Mode;
import dev.sluice.store.algorithm.CounterState;
import dev.sluice.store.algorithm.Ring;
import dev.sluice.store.algorithm.SlidingLog;
import dev.sluice.support.time.Clock;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One optimistic attempt at a decision on any number of counters. Each thread reuses its own instance, so that a
 * decision allocates almost nothing.
 */
final class Attempt {
    private static final int BACK_OFF_READS = 16;

    /**
     * What the attempt has read from one counter and plans to write. It also serves as the key in map lookups, which
     * avoids allocating one.
     */
    private static final class Cursor {
        final Ring ring = new Ring();
        long keyHigh;
        long keyLow;

        @SuppressWarnings("NullAway.Init") // Every attempt sets this first.
        CounterTable table;

        @Nullable
        Cell cell;

        /** The counter's state, or null if the counter is a ring. */
        @Nullable
        CounterState plain;

        /** The cell's next content, or null if the ring is updated in place. */
        @Nullable
        Object replacement;

        long growth;

        void find(CounterTable home, Charge charge) {
            if (table != home) {
                table = home;
            }
            keyHigh = charge.keyHigh();
            keyLow = charge.keyLow();
            cell = home.find(this);
        }

        /** Returns false if the cell has been retired. */
        boolean read() {
            boolean isRing = cell != null && cell.read(ring) instanceof long[];
            plain = isRing ? null : table.stateOf(cell);
            return isRing || plain != null;
        }

        boolean isCurrent() {
            return cell == null
                    ? table.find(this) == null
                    : (plain != null || ring.isCurrent()) && cell.content() == content();
        }

        boolean publishAlone(long nowMicros) {
            return replacement == null
                    ? Ring.write(ring.places(), ring.endPlace(), ring.atEnd(), nowMicros)
                    : requireNonNull(cell).replace(content(), replacement);
        }

        Commit.Part asPartBefore(Commit.@Nullable Part next) {
            return replacement == null
                    ? new Commit.Addition(ring.places(), ring.endPlace(), ring.atEnd(), next)
                    : new Commit.Replacement(requireNonNull(cell), content(), replacement, next);
        }

        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof CounterKey key && key.high() == keyHigh && key.low() == keyLow;
        }

        @Override
        public int hashCode() {
            return (int) keyHigh;
        }

        CounterState state() {
            return plain == null ? ring : plain;
        }

        Object content() {
            return plain == null ? ring.places() : plain;
        }
    }

    private Cursor[] cursors = {};

    /** The indexes of the charges that write, sorted into the global order in which every commit acquires counters. */
    private int[] writers = {};

    /** Fills in the charges' answers. Returns null if the decision must be retried, such as after losing a race. */
    @Nullable
    Decision run(CounterTables tables, List<Charge> charges, Mode mode, Clock clock) {
        if (cursors.length < charges.size()) {
            cursors = Stream.generate(Cursor::new).limit(charges.size()).toArray(Cursor[]::new);
            writers = new int[charges.size()];
        }
        for (int i = 0; i < charges.size(); i++) {
            cursors[i].find(tables.of(charges.get(i).plan()), charges.get(i));
        }
        for (int i = 0; i < charges.size(); i++) {
            if (!cursors[i].read()) {
                return null;
            }
        }
        long nowMicros = clock.nowMicros();
        boolean refused = false;
        for (int i = 0; i < charges.size(); i++) {
            Cursor cursor = cursors[i];
            if (cursor.plain == null) {
                requireNonNull(cursor.cell)
                        .skipUpTo(nowMicros - charges.get(i).plan().retentionMicros(), cursor.ring);
            }
            refused |= mode.canRefuse() && !cursor.state().fits(charges.get(i), nowMicros);
        }
        int writes = 0;
        for (int i = 0; i < charges.size(); i++) {
            Charge charge = charges.get(i);
            Cursor cursor = cursors[i];
            if (refused || !cursor.state().isChangedBy(charge, mode, nowMicros)) {
                cursor.state().answer(charge, mode, refused, nowMicros);
                if (!cursor.isCurrent()) {
                    return null;
                }
            } else if (cursor.cell == null) {
                return tables.create(cursor.table, charge);
            } else if (prepare(charge, cursor, mode, nowMicros)) {
                addWriter(charges, i, writes++);
            } else {
                return null;
            }
        }
        return writes == 0
                ? new Decision(refused ? Verdict.REFUSED : Verdict.ADMITTED, charges)
                : write(tables, charges, writes, mode, nowMicros);
    }

    /**
     * Computes the next content and the answer. The answer must be computed before publishing, because other threads
     * may change a ring right after that.
     */
    private static boolean prepare(Charge charge, Cursor cursor, Mode mode, long nowMicros) {
        CounterState state = cursor.state();
        CounterState next = state.after(charge, mode, nowMicros);
        next.answer(charge, mode, false, nowMicros);
        cursor.replacement = null;
        cursor.growth = 0;
        if (next == cursor.ring) {
            return true;
        }
        long[] ring = next instanceof SlidingLog log && mode == Mode.CONSUME ? Ring.of(log, state, charge) : null;
        cursor.replacement = ring == null ? next : ring;
        cursor.growth = (ring == null ? next.bytes() : CounterState.bytesOf(ring)) - state.bytes();
        return cursor.plain != null || cursor.ring.seal();
    }

    private void addWriter(List<Charge> charges, int index, int count) {
        int place = count;
        for (; place > 0 && charges.get(index).comesBefore(charges.get(writers[place - 1])); place--) {
            writers[place] = writers[place - 1];
        }
        writers[place] = index;
    }

    private @Nullable Decision write(
            CounterTables tables, List<Charge> charges, int writes, Mode mode, long nowMicros) {
        int reserved = 0;
        for (; reserved < writes; reserved++) {
            Cursor cursor = cursors[writers[reserved]];
            if (!cursor.table.reserve(cursor.growth, charges.get(writers[reserved]))) {
                break;
            }
        }
        boolean done = reserved == writes && publish(writes, nowMicros);
        for (int i = 0; i < reserved; i++) {
            Cursor cursor = cursors[writers[i]];
            cursor.table.account(cursor.growth, done);
            if (done) {
                Cell cell = requireNonNull(cursor.cell);
                if (cursor.replacement == null) {
                    cell.noteEnds(cursor.ring);
                }
                cursor.table.onChanged(cell, mode == Mode.REFUND ? 0 : nowMicros);
            }
        }
        if (done) {
            return new Decision(Verdict.ADMITTED, charges);
        } else if (reserved < writes) {
            Charge withoutRoom = charges.get(writers[reserved]);
            return tables.budget().floods().refusal(withoutRoom.spec());
        }
        backOff();
        return null;
    }

    /** Makes all the changes or none, and says which. A single change is one CAS, which needs no {@link Commit}. */
    private boolean publish(int writes, long nowMicros) {
        if (writes == 1) {
            return cursors[writers[0]].publishAlone(nowMicros);
        }
        Commit.Part parts = null;
        for (int i = writes - 1; i >= 0; i--) {
            parts = cursors[writers[i]].asPartBefore(parts);
        }
        return new Commit(requireNonNull(parts), nowMicros).run();
    }

    /**
     * Spins for a few hundred nanoseconds, so that the thread that won the race can make several charges without losing
     * the cache line.
     */
    private static void backOff() {
        for (int i = 0; i < BACK_OFF_READS; i++) {
            var unused = System.nanoTime();
        }
    }
}
