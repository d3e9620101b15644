package dev.sluice.store.redis.client;

import dev.sluice.store.shared.StoreHealth;
import io.vertx.core.Context;
import io.vertx.redis.client.RedisOptions;

/**
 * What all the connections to a Redis deployment share.
 *
 * @param loop the one event loop that they run on
 * @param timeoutMillis the deadline of a call that a request waits for
 * @param probeKey any key that the script may touch
 */
public record RedisContext(
        Context loop, RedisOptions options, long timeoutMillis, Script script, String probeKey, StoreHealth health) {
    /** The deadline of a call that no request waits for, which may have to open a connection first. */
    long patienceMillis() {
        return Math.max(1_000, Math.min(4 * timeoutMillis, timeoutMillis + 1_000));
    }

    Connection connect(Endpoint endpoint) {
        return new Connection(loop.owner(), options, endpoint);
    }

    public void run(Runnable task) {
        loop.runOnContext(ignored -> task.run());
    }

    /** Must be called on the event loop. */
    public void after(long millis, Runnable task) {
        loop.owner().setTimer(millis, id -> task.run());
    }
}
