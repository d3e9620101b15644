package dev.sluice.store.redis;

import dev.sluice.store.shared.SharedValues;
import io.vertx.redis.client.Command;
import io.vertx.redis.client.Request;
import io.vertx.redis.client.Response;
import java.util.HexFormat;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;

/** The shared values in Redis. The server side is {@code script}, which is values.lua. */
record RedisValues(ClusterRouter router, Keys keys, String script) implements SharedValues {
    private static final int VERSION_CHARS = 16;

    @Override
    public CompletableFuture<Value> read(String name, Value known) {
        return call(name, "read", known.version()).thenApply(reply -> reply == null ? known : value(reply.toString()));
    }

    private static Value value(String stored) {
        int split = Math.min(VERSION_CHARS, stored.length());
        return new Value(stored.substring(0, split), stored.substring(split));
    }

    @Override
    public CompletableFuture<Boolean> replace(String name, Value expected, String text) {
        return call(name, "replace", expected.version(), versioned(text)).thenApply(Objects::nonNull);
    }

    @Override
    public CompletableFuture<Void> put(String name, String text, int seconds) {
        return call(name, "put", versioned(text), Integer.toString(seconds)).thenAccept(done -> {});
    }

    private static String versioned(String text) {
        return HexFormat.of().toHexDigits(ThreadLocalRandom.current().nextLong()) + text;
    }

    private CompletableFuture<Response> call(String name, String... arguments) {
        String key = keys.named(name);
        Request request = Request.cmd(Command.EVAL).arg(script).arg(1).arg(key);
        Stream.of(arguments).forEach(request::arg);
        return router.command(key, request);
    }
}
