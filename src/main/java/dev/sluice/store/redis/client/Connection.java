package dev.sluice.store.redis.client;

import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.redis.client.Redis;
import io.vertx.redis.client.RedisClientType;
import io.vertx.redis.client.RedisConnection;
import io.vertx.redis.client.RedisOptions;
import io.vertx.redis.client.Request;
import io.vertx.redis.client.Response;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * One pipelined connection to one server, opened on demand, with a deadline on every call. Confined to one event loop.
 *
 * <p>The client's own pool, Sentinel and Cluster modes are left out on purpose: they have no deadline, need every node
 * of a Cluster, and repeat calls.
 */
final class Connection {
    static final int MAX_PENDING = 32_768;

    private final Vertx vertx;
    private final RedisOptions options;
    private @Nullable Redis client;
    private @Nullable Future<RedisConnection> opened;

    Connection(Vertx vertx, RedisOptions configured, Endpoint endpoint) {
        this.vertx = vertx;
        this.options = new RedisOptions(configured)
                .setType(RedisClientType.STANDALONE)
                .setEndpoints(new ArrayList<>(List.of(endpoint.uri().toString())))
                .setMaxWaitingHandlers(2 * MAX_PENDING);
    }

    Future<Response> send(Request request, long timeoutMillis) {
        if (opened == null) {
            Redis fresh = Redis.createClient(vertx, options);
            client = fresh;
            // A connection that breaks is reported by the calls that it fails, and opened again on demand.
            // Futures made from this one keep its context, so their deadlines fire on the loop too.
            opened = fresh.connect()
                    .map(connection ->
                            connection.exceptionHandler(broken -> forget(fresh)).endHandler(ended -> forget(fresh)));
        }
        return opened.compose(connection -> connection.send(request)).timeout(timeoutMillis, TimeUnit.MILLISECONDS);
    }

    @SuppressWarnings("ReferenceEquality")
    private void forget(Redis ended) {
        if (client == ended) {
            close();
        }
    }

    /** The next call opens a new connection. */
    void close() {
        if (client != null) {
            client.close();
        }
        client = null;
        opened = null;
    }
}
