package dev.sluice.store.redis;

import dev.sluice.store.shared.Namespace;
import dev.sluice.store.shared.SharedBackend;
import dev.sluice.support.time.Clock;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import io.vertx.core.file.FileSystemOptions;
import io.vertx.redis.client.RedisClientType;
import io.vertx.redis.client.RedisOptions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.logging.Level;
import java.util.logging.Logger;

/**
 * Connects to Redis for a program that has no Vert.x instance of its own. No method signature mentions Vert.x, because
 * it is an optional dependency for such a program.
 */
public final class RedisLink {
    /** This logger is turned off because it reports broken handshakes, which Sluice already logs as outages. */
    private static final Logger HANDSHAKES = Logger.getLogger("io.vertx.redis.client.impl.RedisConnectionManager");

    private final Vertx vertx;
    private final SharedBackend backend;

    /** {@code type} is the name of a {@link RedisClientType}, and {@code primary} is the name that Sentinels know. */
    public RedisLink(
            String type, String primary, List<String> uris, Namespace namespace, Duration timeout, Clock clock) {
        if (uris.isEmpty() || !uris.stream().allMatch(RedisBackend::isUsable)) {
            throw new IllegalArgumentException("Redis needs " + RedisBackend.USABLE);
        }
        HANDSHAKES.setLevel(Level.OFF);
        RedisOptions options =
                new RedisOptions().setType(RedisClientType.valueOf(type)).setMasterName(primary);
        options.setEndpoints(new ArrayList<>(uris)).getNetClientOptions().setHostnameVerificationAlgorithm("HTTPS");
        vertx = Vertx.vertx(new VertxOptions()
                .setEventLoopPoolSize(1)
                .setUseDaemonThread(true)
                .setFileSystemOptions(new FileSystemOptions().setClassPathResolvingEnabled(false)));
        backend = new RedisBackend(vertx, options, namespace, timeout, 1, clock);
    }

    public SharedBackend backend() {
        return backend;
    }

    public void close() {
        vertx.close().toCompletionStage().toCompletableFuture().join();
    }
}
