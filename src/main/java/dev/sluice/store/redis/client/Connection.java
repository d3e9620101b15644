package dev.sluice.store.redis.client;

import dev.sluice.store.shared.Deadline;
import dev.sluice.store.shared.StoreUnavailableException;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.redis.client.Redis;
import io.vertx.redis.client.RedisClientType;
import io.vertx.redis.client.RedisConnection;
import io.vertx.redis.client.RedisOptions;
import io.vertx.redis.client.Request;
import io.vertx.redis.client.Response;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * One pipelined connection to one server. It opens on demand, puts a deadline on every call, and is confined to one
 * event loop.
 *
 * <p>The Sentinel and Cluster modes of Vert.x's client are left out on purpose: they have no deadline, need every node of
 * a Cluster, and repeat calls that may have run. Lettuce does not replace this package either. It can be told not to
 * repeat calls, but batching by slot, one breaker for each primary, splitting a call during a migration and deadlines that
 * ignore this node's own pauses would all remain ours, and they are most of the code.
 */
public final class Connection {
    public static final int MAX_PENDING = 32_768;

    /** One way to sign in. */
    private record Credentials(boolean fromUri, boolean fromSetting) {}

    private static final List<Credentials> CREDENTIALS =
            List.of(new Credentials(true, true), new Credentials(false, true), new Credentials(false, false));

    private final RedisContext context;
    private final Endpoint endpoint;
    private @Nullable Redis client;
    private @Nullable Future<RedisConnection> opened;
    private int generation;

    public Connection(RedisContext context, Endpoint endpoint) {
        this.context = context;
        this.endpoint = endpoint;
    }

    public Future<Response> send(Request request, long timeoutMillis) {
        if (opened == null) {
            int opening = generation;
            opened = reachableHost().compose(host -> connect(host, 0, opening));
        }
        Promise<Response> answer = Promise.promise();
        Deadline deadline = new Deadline(context::after, timeoutMillis, () -> answer.tryFail(new TimeoutException()));
        opened.compose(connection -> connection.send(request)).onComplete(outcome -> {
            deadline.cancel();
            if (outcome.succeeded()) {
                answer.tryComplete(outcome.result());
            } else {
                answer.tryFail(outcome.cause());
            }
        });
        return answer.future();
    }

    /**
     * Resolves the host name on a worker thread, so that the client's own lookup on the event loop hits the JDK's cache
     * (unless {@code networkaddress.cache.ttl} is 0). A name with an underscore, such as {@code redis_master}, is
     * replaced by its address, because the client takes only URIs and their host cannot contain one.
     */
    private Future<String> reachableHost() {
        String host = endpoint.host();
        if (host.matches("[\\d.]*|\\[.*")) {
            return Future.succeededFuture(host);
        }
        Callable<String> lookUp = () -> {
            String address = InetAddress.getAllByName(host)[0].getHostAddress();
            return host.contains("_") ? endpoint.at(address, 0).host() : host;
        };
        return context.loop().executeBlocking(lookUp, false);
    }

    /** Sentinels and their primary often have different credentials, so under Sentinel each way to sign in is tried. */
    private Future<RedisConnection> connect(String host, int attempt, int opening) {
        if (opening != generation) {
            return Future.failedFuture(new StoreUnavailableException());
        }
        Credentials credentials = CREDENTIALS.get(attempt);
        RedisOptions options = context.options();
        Redis fresh = Redis.createClient(
                context.loop().owner(),
                new RedisOptions(options)
                        .setType(RedisClientType.STANDALONE)
                        .setEndpoints(new ArrayList<>(List.of(endpoint.uri(host, credentials.fromUri()))))
                        .setPassword(credentials.fromSetting() ? options.getPassword() : null)
                        .setMaxWaitingHandlers(2 * MAX_PENDING));
        client = fresh;
        // A connection that breaks is reported by the calls that it fails, and is opened again on demand.
        return fresh.connect()
                .map(connection ->
                        connection.exceptionHandler(broken -> forget(opening)).endHandler(ended -> forget(opening)))
                .recover(failure -> {
                    if (options.getType() != RedisClientType.SENTINEL
                            || !RedisFaults.isWrongPassword(failure)
                            || attempt + 1 == CREDENTIALS.size()) {
                        return Future.failedFuture(failure);
                    }
                    fresh.close();
                    return connect(host, attempt + 1, opening);
                });
    }

    private void forget(int ended) {
        if (ended == generation) {
            close();
        }
    }

    /** The next call opens a new connection. */
    public void close() {
        generation++;
        if (client != null) {
            client.close();
        }
        client = null;
        opened = null;
    }
}
