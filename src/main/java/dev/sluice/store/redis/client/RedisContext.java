package dev.sluice.store.redis.client;

import dev.sluice.store.shared.StoreHealth;
import dev.sluice.support.time.Clock;
import io.vertx.core.Context;
import io.vertx.redis.client.RedisOptions;

/**
 * What all the connections to a Redis deployment share.
 *
 * @param loop the one event loop that they run on
 * @param timeoutMillis the deadline of a call that a request waits for
 */
public record RedisContext(Context loop, RedisOptions options, long timeoutMillis, StoreHealth health) {
    /** The deadline of a call that no request waits for, which may have to open a connection first. */
    public long patienceMillis() {
        return Math.max(1_000, Math.min(4 * timeoutMillis, timeoutMillis + 1_000));
    }

    public void run(Runnable task) {
        loop.runOnContext(ignored -> task.run());
    }

    /** Must be called on the event loop. */
    public Clock.Timer after(long millis, Runnable task) {
        long timer = loop.owner().setTimer(millis, id -> task.run());
        return () -> loop.owner().cancelTimer(timer);
    }
}
