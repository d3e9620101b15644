package dev.sluice.store.redis.client;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.store.shared.StoreHealth;
import dev.sluice.util.Words;
import java.util.concurrent.TimeoutException;

/** Tells what a failed call to Redis means. */
final class RedisFaults {
    private RedisFaults() {}

    static boolean says(Throwable failure, String code) {
        return String.valueOf(failure.getMessage()).startsWith(code);
    }

    /** Whether a Cluster sent the call elsewhere without running it. */
    static boolean isRedirect(Throwable failure) {
        return says(failure, "MOVED ") || says(failure, "ASK ") || says(failure, "TRYAGAIN");
    }

    static void report(StoreHealth health, String address, Throwable failure) {
        if (says(failure, "WRONGPASS") || says(failure, "NOAUTH")) {
            health.down(address, "the password is wrong or missing (quarkus.redis.password)", true);
        } else if (failure instanceof TimeoutException) {
            health.down(address, "no answer in time", false);
        } else {
            String message =
                    requireNonNullElse(failure.getMessage(), failure.getClass().getSimpleName());
            health.down(address, Words.printable(message).replaceFirst("\\.$", ""), false);
        }
    }
}
