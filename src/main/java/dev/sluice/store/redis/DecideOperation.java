package dev.sluice.store.redis;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Reading;
import dev.sluice.engine.decision.Stamp;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.rules.limit.Mode;
import java.util.ArrayList;
import java.util.List;
import java.util.PrimitiveIterator;

/** A decision on counters in one hash slot. */
final class DecideOperation extends Operation<Decision> {
    /** What a decision may add to Redis's memory. */
    enum Room {
        ANYTHING,
        NO_NEW_COUNTERS,
        NO_GROWTH
    }

    private final Mode mode;
    private final Room room;
    private final List<Charge> created = new ArrayList<>(0);

    DecideOperation(List<Charge> charges, List<String> keys, Mode mode, Room room) {
        super(charges, keys, mode.charges());
        this.mode = mode;
        this.room = room;
    }

    /** The charges whose counters this decision created, once it has ended. */
    List<Charge> created() {
        return created;
    }

    @Override
    int code() {
        return switch (mode) {
                    case CONSUME -> 0;
                    case PEEK -> 1;
                    case FORCE -> 2;
                    case REFUND -> 3;
                }
                + switch (room) {
                    case ANYTHING -> 0;
                    case NO_NEW_COUNTERS -> 8;
                    case NO_GROWTH -> 16;
                };
    }

    @Override
    boolean isLike(Operation<?> other) {
        return mode == Mode.CONSUME
                && !held
                && !other.held
                && other instanceof DecideOperation that
                && that.mode == mode
                && that.room == room
                && Charge.askTheSame(charges, that.charges);
    }

    @Override
    void complete(List<Operation<?>> alike, long redisMicros, PrimitiveIterator.OfLong reply) {
        long admitted = reply.nextLong();
        if (admitted < 0) {
            // A negative count is the negated, 1-based position of the charge that found no memory.
            Decision full = Decision.full(charges.get((int) -admitted - 1).spec(), 0);
            alike.forEach(operation -> ((DecideOperation) operation).result.complete(full));
            return;
        }
        List<List<Reading>> readings = new ArrayList<>(charges.size());
        for (Charge charge : charges) {
            if (reply.nextLong() == 1) {
                created.add(charge);
            }
            readings.add(readings(charge, reply));
        }
        boolean anyRefused = admitted < alike.size();
        for (int i = 0; i < alike.size(); i++) {
            ((DecideOperation) alike.get(i)).complete(readings, admitted - 1 - i, anyRefused, redisMicros);
        }
    }

    /**
     * Completes this request from readings that were taken after {@code admittedLater} more requests had been admitted.
     * A negative {@code admittedLater} means that this request was refused.
     */
    private void complete(List<List<Reading>> readings, long admittedLater, boolean anyRefused, long redisMicros) {
        boolean admitted = admittedLater >= 0;
        Stamp stamp = admitted && mode.charges() ? Stamp.at(redisMicros) : null;
        Charge[] receipts = new Charge[charges.size()];
        for (int i = 0; i < receipts.length; i++) {
            long chargedLater = admittedLater * charges.get(i).cost();
            List<Reading> own = admitted && (admittedLater > 0 || anyRefused)
                    ? readings.get(i).stream()
                            .map(last ->
                                    new Reading(last.limit(), last.available() + chargedLater, last.resetMicros(), 0))
                            .toList()
                    : readings.get(i);
            receipts[i] = charges.get(i).answered(own, stamp);
        }
        result.complete(new Decision(admitted ? Verdict.ADMITTED : Verdict.REFUSED, List.of(receipts)));
    }
}
