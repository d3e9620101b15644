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

    /** A store that can tell that the value is still the {@code known} one need not send it again. */
    CompletableFuture<Value> read(String name, Value known);

    /** Writes a text that never expires, and says whether it did. It does not if the value has changed since. */
    CompletableFuture<Boolean> replace(String name, Value expected, String text);

    /** Writes a text that expires. */
    CompletableFuture<Void> put(String name, String text, int seconds);
}
