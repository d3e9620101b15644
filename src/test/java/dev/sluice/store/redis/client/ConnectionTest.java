package dev.sluice.store.redis.client;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.RedisServer;
import dev.sluice.store.shared.StoreHealth;
import io.vertx.core.Context;
import io.vertx.core.Vertx;
import io.vertx.redis.client.Command;
import io.vertx.redis.client.RedisOptions;
import io.vertx.redis.client.Request;
import java.net.URI;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class ConnectionTest {
    private final Vertx vertx = Vertx.vertx();

    @AfterEach
    void stop() {
        vertx.close().toCompletionStage().toCompletableFuture().join();
    }

    /** Links keep their state without locks, so a callback on any other thread would race with them. */
    @Test
    void aDeadlineFiresOnTheLoopThatAsked() {
        try (RedisServer redis = new RedisServer().start()) {
            redis.signal("STOP");
            Context loop = vertx.getOrCreateContext();
            CompletableFuture<List<Object>> failed = new CompletableFuture<>();
            loop.runOnContext(ignored -> {
                Thread asker = Thread.currentThread();
                new Connection(
                                new RedisContext(loop, new RedisOptions(), 20, new StoreHealth("Redis")),
                                new Endpoint(URI.create(redis.uri())))
                        .send(Request.cmd(Command.PING), 20)
                        .onFailure(cause -> failed.complete(
                                List.of(cause instanceof TimeoutException, Thread.currentThread() == asker)));
            });
            assertThat(failed.orTimeout(30, TimeUnit.SECONDS).join()).containsExactly(true, true);
        }
    }
}
