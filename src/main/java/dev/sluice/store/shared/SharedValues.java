package dev.sluice.store.shared;

import java.util.concurrent.CompletableFuture;

/**
 * Small texts that the nodes share by name, such as the list of overrides. In an outage, a future fails with {@link
 * StoreUnavailableException}.
 */
public interface SharedValues {
    /** A text as it was read. Every write gives it a new version. */
    record Value(String version, String text) {
        public static final Value ABSENT = new Value("", "");
    }

    /** Reads a value. If it still equals {@code known}, the store may skip sending it again. */
    CompletableFuture<Value> read(String name, Value known);

    /** Writes a text that never expires, if the value still equals {@code expected}. Returns whether it did. */
    CompletableFuture<Boolean> replace(String name, Value expected, String text);

    /** Writes a text that expires. */
    CompletableFuture<Void> put(String name, String text, int seconds);
}
