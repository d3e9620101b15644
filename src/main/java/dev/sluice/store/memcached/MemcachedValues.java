package dev.sluice.store.memcached;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.sluice.rules.limit.CounterKey;
import dev.sluice.store.shared.SharedValues;
import dev.sluice.store.shared.StoreUnavailableException;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** The shared values in Memcached. A value's version is its item's CAS value. */
record MemcachedValues(ServerChoice servers, String prefix) implements SharedValues {
    @Override
    public CompletableFuture<Value> read(String name, Value known) {
        return call(name, MemcachedRequest::get)
                .thenApply(reply -> reply.succeeded()
                        ? new Value(Long.toString(reply.cas()), new String(reply.value(), UTF_8))
                        : Value.ABSENT);
    }

    @Override
    public CompletableFuture<Boolean> replace(String name, Value expected, String text) {
        long cas = expected.equals(Value.ABSENT) ? 0 : Long.parseLong(expected.version());
        return call(name, key -> MemcachedRequest.swap(key, cas, text.getBytes(UTF_8), MemcachedRequest.FOR_EVER))
                .thenApply(MemcachedReply::succeeded);
    }

    @Override
    public CompletableFuture<Void> put(String name, String text, int seconds) {
        return call(name, key -> MemcachedRequest.set(key, text.getBytes(UTF_8), seconds))
                .thenAccept(stored -> {});
    }

    private CompletableFuture<MemcachedReply> call(String name, Function<String, MemcachedRequest> request) {
        return servers.of(CounterKey.of(name))
                .call(request.apply(prefix + name))
                .thenCompose(reply -> reply.foundNoRoom()
                        ? failedFuture(new StoreUnavailableException("Memcached is full", false))
                        : completedFuture(reply));
    }
}
