package dev.sluice.store.redis;

import dev.sluice.core.Charge;
import dev.sluice.core.Micros;
import io.vertx.core.buffer.Buffer;
import java.util.List;
import java.util.PrimitiveIterator;
import java.util.concurrent.CompletableFuture;

/** One step of the script, on counters that share a slot, and the future of its result. */
public abstract class Operation<T> {
    final List<Charge> charges;
    public final List<String> keys;
    public final CompletableFuture<T> result = new CompletableFuture<>();

    /** Set by the route that the operation takes. */
    public int slot;

    public int redirects;
    public boolean asking;

    Operation(List<Charge> charges, List<String> keys) {
        this.charges = charges;
        this.keys = keys;
    }

    /** The script's number for the operation. */
    abstract int code();

    /** Appends what the script expects after the charges. */
    void writeArguments(Buffer out) {}

    /** Whether the script may answer both with one step. */
    boolean isLike(Operation<?> other) {
        return false;
    }

    /** Takes this step's part of the reply, and completes it and those that are like it. */
    abstract void complete(List<Operation<?>> alike, long redisMicros, PrimitiveIterator.OfLong reply);

    /** The script's readings: available, reset and wait for each limit of each charge. */
    final long[] readings(PrimitiveIterator.OfLong reply) {
        int count = 0;
        for (Charge charge : charges) {
            count += 3 * charge.limits().size();
        }
        long[] readings = new long[count];
        for (int i = 0; i < count; i++) {
            long value = reply.nextLong();
            readings[i] = i % 3 == 2 && value < 0 ? Micros.NEVER : value;
        }
        return readings;
    }
}
