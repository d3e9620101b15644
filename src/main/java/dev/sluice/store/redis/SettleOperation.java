package dev.sluice.store.redis;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.engine.decision.Receipt;
import io.vertx.core.buffer.Buffer;
import java.util.List;
import java.util.PrimitiveIterator;

/** Corrects the cost of one earlier charge. The result says whether the counter changed. */
final class SettleOperation extends Operation<Boolean> {
    private final Receipt receipt;
    private final long cost;

    SettleOperation(Receipt receipt, String key, long cost) {
        super(List.of(receipt.charge()), List.of(key), true);
        this.receipt = receipt;
        this.cost = cost;
    }

    @Override
    int code() {
        return 4;
    }

    @Override
    void writeArguments(Buffer out) {
        Receipt.Stamp stamp = requireNonNullElse(receipt.stamp(), Receipt.Stamp.at(0));
        out.appendLongLE(cost).appendLongLE(stamp.fromMicros()).appendLongLE(stamp.untilMicros());
        receipt.readings().forEach(reading -> out.appendLongLE(Math.max(0, reading.used())));
    }

    @Override
    void complete(List<Operation<?>> alike, long redisMicros, PrimitiveIterator.OfLong reply) {
        result.complete(reply.nextLong() > 0);
    }
}
