package dev.sluice.store.redis;

import dev.sluice.core.Charge;
import dev.sluice.core.Mode;
import dev.sluice.core.Verdict;
import io.vertx.core.buffer.Buffer;
import java.util.List;
import java.util.PrimitiveIterator;

/** A decision on counters of one slot. */
final class DecideOperation extends Operation<Verdict> {
    private static final int UNDO = 4;

    private final Mode mode;
    private final long undoMicros;
    private long decidedMicros;

    DecideOperation(List<Charge> charges, List<String> keys, Mode mode) {
        this(charges, keys, mode, 0);
    }

    private DecideOperation(List<Charge> charges, List<String> keys, Mode mode, long undoMicros) {
        super(charges, keys);
        this.mode = mode;
        this.undoMicros = undoMicros;
    }

    /**
     * Takes back this very decision. A plain refund would take back a later request's, which would then expire early.
     */
    DecideOperation undo() {
        return new DecideOperation(charges.stream().map(Charge::copy).toList(), keys, Mode.REFUND, decidedMicros);
    }

    @Override
    int code() {
        return switch (mode) {
            case CONSUME -> 0;
            case PEEK -> 1;
            case FORCE -> 2;
            case REFUND -> undoMicros == 0 ? 3 : UNDO;
        };
    }

    @Override
    void writeArguments(Buffer out) {
        if (code() == UNDO) {
            out.appendLongLE(undoMicros);
        }
    }

    @Override
    boolean isLike(Operation<?> other) {
        return mode == Mode.CONSUME
                && other instanceof DecideOperation that
                && that.mode == mode
                && Charge.askTheSame(charges, that.charges);
    }

    @Override
    void complete(List<Operation<?>> alike, long redisMicros, PrimitiveIterator.OfLong reply) {
        long admitted = reply.nextLong();
        long[] readings = readings(reply);
        for (int i = 0; i < alike.size(); i++) {
            ((DecideOperation) alike.get(i)).complete(readings, admitted - 1 - i, redisMicros);
        }
    }

    /** The readings were taken after {@code admittedLater} more requests; below zero, this one was refused. */
    private void complete(long[] readings, long admittedLater, long redisMicros) {
        boolean admitted = admittedLater >= 0;
        int at = 0;
        for (Charge charge : charges) {
            for (int i = 0; i < charge.limits().size(); i++, at += 3) {
                charge.read(
                        i,
                        readings[at] + (admitted ? admittedLater * charge.cost() : 0),
                        readings[at + 1],
                        admitted ? 0 : readings[at + 2]);
            }
        }
        decidedMicros = redisMicros;
        result.complete(admitted ? Verdict.ADMITTED : Verdict.REFUSED);
    }
}
