package dev.sluice.store.redis;

import static java.util.Objects.requireNonNull;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Reading;
import dev.sluice.store.redis.client.ClusterRouter;
import dev.sluice.store.redis.client.ScriptCall;
import dev.sluice.support.time.Micros;
import io.vertx.core.buffer.Buffer;
import java.util.List;
import java.util.PrimitiveIterator;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One step of the script, on counters that share a hash slot, and the future of its result. */
public abstract class Operation<T> extends ScriptCall {
    final List<Charge> charges;
    final CompletableFuture<T> result = new CompletableFuture<>();
    private final List<String> keys;
    private @Nullable ClusterRouter<Operation<?>> sentTo;

    /** Whether the step opens or closes a hold. If so, the counter keys are followed by one marker key per charge. */
    final boolean held;

    Operation(List<Charge> charges, List<String> keys) {
        this(charges, keys, false);
    }

    Operation(List<Charge> charges, List<String> keys, boolean usesHolds) {
        this.charges = charges;
        this.held = usesHolds && Charge.any(charges, charge -> charge.holdId() != 0);
        this.keys = !held
                ? keys
                : Stream.concat(
                                keys.stream(),
                                IntStream.range(0, keys.size())
                                        .mapToObj(i -> Keys.marker(
                                                keys.get(i), charges.get(i).storedId())))
                        .toList();
    }

    /** The script's number for the operation. */
    abstract int code();

    /** Appends what the script expects after the charges. */
    void writeArguments(Buffer out) {}

    /** Whether the script can answer this operation and the other in a single step. */
    boolean isLike(Operation<?> other) {
        return false;
    }

    /** Reads this step's part of the reply, and completes every operation that was merged into the step. */
    abstract void complete(List<Operation<?>> alike, long redisMicros, PrimitiveIterator.OfLong reply);

    final CompletableFuture<T> sendTo(ClusterRouter<Operation<?>> router) {
        sentTo = router;
        router.submit(this);
        return result;
    }

    final void sendAgain() {
        requireNonNull(sentTo).submit(this);
    }

    @Override
    public final List<String> keys() {
        return keys;
    }

    @Override
    public final void fail(Throwable failure) {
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
