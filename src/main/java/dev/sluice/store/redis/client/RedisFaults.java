package dev.sluice.store.redis.client;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.store.shared.StoreHealth;
import dev.sluice.support.text.Words;
import java.util.Objects;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Tells what a failed call to Redis means. */
public final class RedisFaults {
    private RedisFaults() {}

    public static boolean says(Throwable failure, String code) {
        return String.valueOf(failure.getMessage()).startsWith(code);
    }

    /** Whether a Cluster sent the call elsewhere, or refused its combination of keys, without running it. */
    public static boolean isRedirect(Throwable failure) {
        return says(failure, "MOVED ")
                || says(failure, "ASK ")
                || says(failure, "TRYAGAIN")
                || isCrossSlot(failure.getMessage());
    }

    /** Looks anywhere in the message, because hosted services put a prefix of their own before the error code. */
    public static boolean isCrossSlot(@Nullable String message) {
        return message != null && message.contains("CROSSSLOT");
    }

    public static boolean isWrongPassword(Throwable failure) {
        return says(failure, "WRONGPASS") || says(failure, "NOAUTH");
    }

    public static void report(StoreHealth health, String address, Throwable failure) {
        health.down(address, describe(failure), isWrongPassword(failure) || says(failure, "NOPERM"));
    }

    public static String describe(Throwable failure) {
        if (isWrongPassword(failure)) {
            return "the password is wrong or missing (quarkus.redis.password)";
        } else if (failure instanceof TimeoutException) {
            return "no answer in time";
        }
        // A failed TLS handshake names its reason only in its innermost cause.
        String reasons = Stream.iterate(failure, Objects::nonNull, Throwable::getCause)
                .limit(10)
                .map(cause -> requireNonNullElse(
                                cause.getMessage(), cause.getClass().getSimpleName())
                        .replaceFirst("\\.$", ""))
                .reduce((outer, inner) -> outer.contains(inner) ? outer : outer + ": " + inner)
                .orElseThrow();
        return Words.printable(reasons);
    }
}
