package dev.sluice.store.redis;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.ChargeLists;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Reading;
import dev.sluice.engine.decision.Stamp;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.rules.limit.Mode;
import dev.sluice.store.flood.FloodControl;
import dev.sluice.store.redis.client.ServerMemory;
import java.util.ArrayList;
import java.util.List;
import java.util.PrimitiveIterator;

/** A decision on counters in one hash slot. */
final class DecideOperation extends Operation<Decision> {
    // These flags restrict what a decision may add to Redis's memory. They must match those in the script.
    private static final int NO_NEW_COUNTERS = 8;
    private static final int NO_GROWTH = 16;

    private final Mode mode;
    private final ServerMemory memory;
    private final FloodControl floods;

    DecideOperation(List<Charge> charges, List<String> keys, Mode mode, ServerMemory memory, FloodControl floods) {
        super(codeOf(mode) + restriction(charges, memory, floods), charges, keys, mode.charges());
        this.mode = mode;
        this.memory = memory;
        this.floods = floods;
    }

    private static int codeOf(Mode mode) {
        return switch (mode) {
            case CONSUME -> 0;
            case PEEK -> 1;
            case FORCE -> 2;
            case REFUND -> 3;
        };
    }

    /**
     * Decides what a decision may add to Redis's memory. Growth is stopped only beyond {@code maxmemory}, which Redis
     * itself does not enforce on this script, or earlier if the decision needs a permit's marker.
     */
    private static int restriction(List<Charge> charges, ServerMemory memory, FloodControl floods) {
        long used = memory.usedBytes();
        long max = memory.maxBytes();
        if (!FloodControl.isShort(used, max)
                || !ChargeLists.any(
                        charges, charge -> charge.spec().shadow() || !floods.mayCreate(charge, used, max))) {
            return 0;
        }
        boolean fits = used < max && !ChargeLists.any(charges, DecideOperation::isPermit);
        return fits || floods.mayGrow(charges.get(0), used, max) ? NO_NEW_COUNTERS : NO_GROWTH;
    }

    /**
     * Whether the charge has a permit, whose marker takes as much memory as a counter. Slots are excluded because their
     * limit already bounds their number.
     */
    private static boolean isPermit(Charge charge) {
        return charge.holdId() != 0 && !charge.isSlot();
    }

    @Override
    boolean isLike(Operation<?> other) {
        return mode == Mode.CONSUME
                && code == other.code
                && !held
                && !other.held
                && ChargeLists.askTheSame(charges, other.charges);
    }

    @Override
    void complete(List<Operation<?>> alike, long redisMicros, PrimitiveIterator.OfLong reply) {
        long admitted = reply.nextLong();
        if (admitted < 0) {
            // A negative count is the negated, 1-based position of the charge that found no memory.
            Decision full = floods.refusal(charges.get((int) -admitted - 1).spec());
            alike.forEach(operation -> ((DecideOperation) operation).result.complete(full));
            return;
        }
        List<List<Reading>> readings = new ArrayList<>(charges.size());
        for (Charge charge : charges) {
            if (reply.nextLong() == 1) {
                onCreated(charge);
            }
            if (held && admitted > 0 && isPermit(charge)) {
                onCreated(charge);
            }
            readings.add(readings(charge, reply));
        }
        boolean anyRefused = admitted < alike.size();
        for (int i = 0; i < alike.size(); i++) {
            ((DecideOperation) alike.get(i)).complete(readings, admitted - 1 - i, anyRefused, redisMicros);
        }
    }

    private void onCreated(Charge charge) {
        floods.onCreated(charge);
        memory.add(FloodControl.COUNTER_BYTES);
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
