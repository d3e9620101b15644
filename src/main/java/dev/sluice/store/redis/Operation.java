package dev.sluice.store.redis;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.ChargeLists;
import dev.sluice.engine.decision.Reading;
import dev.sluice.support.time.Micros;
import io.vertx.core.buffer.Buffer;
import java.util.ArrayList;
import java.util.List;
import java.util.PrimitiveIterator;
import java.util.concurrent.CompletableFuture;

/** One step of the script, on counters that share a hash slot, and the future of its result. */
abstract class Operation<T> {
    /** The script's number for the operation. */
    final int code;

    final List<Charge> charges;
    final List<String> keys;
    final CompletableFuture<T> result = new CompletableFuture<>();

    /** Whether the step opens or closes a hold. If so, the counter keys are followed by one marker key per charge. */
    final boolean held;

    // The router keeps these up to date as it follows redirections.
    int slot;
    int redirects;
    boolean asking;

    /** Whether the operation must not share a batch with those on other keys. */
    boolean alone;

    Operation(int code, List<Charge> charges, List<String> keys, boolean usesHolds) {
        this.code = code;
        this.charges = charges;
        this.held = usesHolds && ChargeLists.any(charges, charge -> charge.holdId() != 0);
        this.keys = held ? new ArrayList<>(keys) : keys;
        for (int i = 0; held && i < charges.size(); i++) {
            this.keys.add(Keys.marker(keys.get(i), charges.get(i).storedId()));
        }
    }

    /** Appends what the script expects after the charges. */
    void writeArguments(Buffer out) {}

    /** Whether the script can answer this operation and the other in a single step. */
    boolean isLike(Operation<?> other) {
        return false;
    }

    /** Reads this step's part of the reply, and completes every operation that was merged into the step. */
    abstract void complete(List<Operation<?>> alike, long redisMicros, PrimitiveIterator.OfLong reply);

    final void fail(Throwable failure) {
        result.completeExceptionally(failure);
    }

    /** The script gives three numbers for each limit: what is available, the reset, and the wait or -1 for never. */
    static List<Reading> readings(Charge charge, PrimitiveIterator.OfLong reply) {
        Reading[] readings = new Reading[charge.limits().size()];
        for (int i = 0; i < readings.length; i++) {
            long available = reply.nextLong();
            long reset = reply.nextLong();
            long wait = reply.nextLong();
            readings[i] = new Reading(charge.limits().get(i), available, reset, wait < 0 ? Micros.NEVER : wait);
        }
        return List.of(readings);
    }
}
