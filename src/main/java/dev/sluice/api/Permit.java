package dev.sluice.api;

import static java.util.concurrent.CompletableFuture.completedFuture;

import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The answer to a {@link Call}. Check {@link #granted} before you go ahead.
 *
 * <p>Close the permit when the work is done. That gives back its in-flight slots, and settles the cost and the status that
 * you reported. Until then, an embedded limiter renews the slots.
 */
public final class Permit implements AutoCloseable {
    /** Settles a granted call. Null stands for what was not reported. */
    interface Settlement {
        CompletableFuture<?> settle(@Nullable Long cost, @Nullable Integer status);
    }

    /** Stands for a wait or a count that is not known. */
    static final long UNKNOWN = -1;

    private final boolean granted;
    private final boolean decided;
    private final @Nullable String refusedBy;
    private final long retryMillis;
    private final long remaining;
    private @Nullable Settlement settlement;
    private @Nullable Long cost;
    private @Nullable Integer status;

    private Permit(
            boolean granted,
            boolean decided,
            @Nullable String refusedBy,
            long retryMillis,
            long remaining,
            @Nullable Settlement settlement) {
        this.granted = granted;
        this.decided = decided;
        this.refusedBy = refusedBy;
        this.retryMillis = retryMillis;
        this.remaining = remaining;
        this.settlement = settlement;
    }

    static Permit grant(long remaining, @Nullable Settlement settlement) {
        return new Permit(true, true, null, 0, remaining, settlement);
    }

    static Permit refusal(String rule, long retryMillis, long remaining) {
        return new Permit(false, true, rule, retryMillis, remaining, null);
    }

    static Permit undecided(boolean granted) {
        return new Permit(granted, false, null, granted ? 0 : 1_000, UNKNOWN, null);
    }

    /** Whether the call may go ahead. */
    public boolean granted() {
        return granted;
    }

    /**
     * Whether the limits decided the call. They did not if the limiter was out of memory, was closing, or could not reach
     * its server or a store that a rule insists on. Answer such a call with 503, not 429.
     */
    public boolean decided() {
        return decided;
    }

    /** The name of the rule that refused the call. */
    public Optional<String> refusedBy() {
        return Optional.ofNullable(refusedBy);
    }

    /** How long until the call would fit. It is zero if the call was granted, and empty if it can never fit. */
    public Optional<Duration> retryAfter() {
        return retryMillis == UNKNOWN ? Optional.empty() : Optional.of(Duration.ofMillis(retryMillis));
    }

    /** The least that is left under any of the call's limits. It is empty if no limit applied. */
    public OptionalLong remaining() {
        return remaining == UNKNOWN ? OptionalLong.empty() : OptionalLong.of(remaining);
    }

    /** Notes what the call really cost. This replaces its cost under every rule that does not fix the cost itself. */
    public synchronized void reportCost(long amount) {
        cost = Call.checkedCost(amount);
    }

    /** Notes how the call ended, as an HTTP status, for the rules that have {@code count-when}. */
    public synchronized void reportStatus(int httpStatus) {
        if (httpStatus < 100 || httpStatus > 599) {
            throw new IllegalArgumentException("A status must be from 100 to 599");
        }
        status = httpStatus;
    }

    /** Settles the call, and waits until that is done. A second call does nothing. */
    @Override
    public void close() {
        closeAsync().join();
    }

    /** The same without blocking. */
    public synchronized CompletableFuture<Void> closeAsync() {
        Settlement open = settlement;
        settlement = null;
        return open == null ? completedFuture(null) : open.settle(cost, status).thenAccept(settled -> {});
    }
}
