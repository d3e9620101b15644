package dev.sluice.store.redis;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Stamp;
import io.vertx.core.buffer.Buffer;
import java.util.List;
import java.util.PrimitiveIterator;

/** Corrects the cost of one earlier charge. The result says whether the counter changed. */
final class SettleOperation extends Operation<Boolean> {
    private final Charge receipt;
    private final long cost;

    SettleOperation(Charge receipt, String key, long cost) {
        super(List.of(receipt), List.of(key), true);
        this.receipt = receipt;
        this.cost = cost;
    }

    @Override
    int code() {
        return 4;
    }

    @Override
    void writeArguments(Buffer out) {
        Stamp stamp = requireNonNullElse(receipt.stamp(), Stamp.at(0));
        out.appendLongLE(cost).appendLongLE(stamp.fromMicros()).appendLongLE(stamp.untilMicros());
        receipt.readings().forEach(reading -> out.appendLongLE(Math.max(0, reading.used())));
    }

    @Override
    void complete(List<Operation<?>> alike, long redisMicros, PrimitiveIterator.OfLong reply) {
        result.complete(reply.nextLong() > 0);
    }
}
