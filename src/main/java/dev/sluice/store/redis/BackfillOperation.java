package dev.sluice.store.redis;

import dev.sluice.engine.decision.Charge;
import dev.sluice.store.algorithm.Entry;
import io.vertx.core.buffer.Buffer;
import java.util.List;
import java.util.PrimitiveIterator;

/** Adds the charges of an outage to one counter. A second key marks the call as done, so that a repeat does nothing. */
final class BackfillOperation extends Operation<Long> {
    private final List<Entry> entries;

    BackfillOperation(Charge charge, String key, List<Entry> entries, long id) {
        super(List.of(charge), List.of(key, Keys.marker(key, id)));
        this.entries = entries;
    }

    @Override
    int code() {
        return 6;
    }

    @Override
    void writeArguments(Buffer out) {
        out.appendIntLE(entries.size());
        entries.forEach(entry -> out.appendLongLE(entry.micros()).appendLongLE(entry.cost()));
    }

    @Override
    void complete(List<Operation<?>> alike, long redisMicros, PrimitiveIterator.OfLong reply) {
        result.complete(redisMicros);
    }
}
