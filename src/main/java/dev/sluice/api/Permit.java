package dev.sluice.api;

import java.time.Duration;
import java.util.Collections;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The answer to a {@link Call}. Check {@link #granted} before you go ahead.
 *
 * <p>Close the permit when the work is done. That gives back its in-flight slots, and settles the cost and the status that
 * you reported. Until then, an embedded limiter renews the slots.
 */
public final class Permit implements AutoCloseable {
    private final Answer answer;
    private boolean closed;
    private @Nullable Long cost;
    /** It is 0 until a status is reported. */
    private short reportedStatus;

    Permit(Answer answer) {
        this.answer = answer;
    }

    /** Whether the call may go ahead. */
    public boolean granted() {
        return answer.granted();
    }

    /**
     * Whether the limits decided the call. They did not if the limiter was out of memory, was closing, or could not reach its
     * server or a store that a rule insists on. The {@link #status} of such a refusal is 503.
     */
    public boolean decided() {
        return answer.decided();
    }

    /** The name of the rule that refused the call. */
    public Optional<String> refusedBy() {
        return Optional.ofNullable(answer.refusedBy());
    }

    /** How long until the call would fit. It is zero if the call was granted, and empty if it can never fit. */
    public Optional<Duration> retryAfter() {
        long millis = granted() ? 0 : decided() ? answer.retryMillis() : 1_000;
        return millis == Answer.UNKNOWN ? Optional.empty() : Optional.of(Duration.ofMillis(millis));
    }

    /** The least that is left under any of the call's limits. It is empty if no limit applied. */
    public OptionalLong remaining() {
        long remaining = answer.remaining();
        return remaining == Answer.UNKNOWN ? OptionalLong.empty() : OptionalLong.of(remaining);
    }

    /** The HTTP status that the server would answer with. It is 200 for a granted call, and otherwise usually 429. */
    public int status() {
        return granted() ? 200 : answer.problem().status();
    }

    /** Why the call was not granted, in words that are meant for the client. It is empty for a granted call. */
    public String message() {
        return granted() ? "" : answer.problem().cause();
    }

    /** The headers that the server would send, such as {@code RateLimit} and {@code Retry-After}. */
    public Map<String, String> headers() {
        Map<String, String> headers = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        answer.writeHeaders((name, value) -> headers.put(name.toString(), value.toString()));
        if (granted()) {
            // Whether an admitted request's response may be cached is the application's business.
            headers.remove("Cache-Control");
        }
        return Collections.unmodifiableMap(headers);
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
        reportedStatus = (short) httpStatus;
    }

    /** Settles the call, and waits until that is done. A second call does nothing. */
    @Override
    public void close() {
        closeAsync().join();
    }

    /** The same without blocking. */
    public synchronized CompletableFuture<Void> closeAsync() {
        boolean open = granted() && !closed;
        closed = true;
        return open
                ? answer.settle(cost, reportedStatus == 0 ? null : (int) reportedStatus)
                        .thenAccept(settled -> {})
                : CompletableFuture.completedFuture(null);
    }

    @Override
    public String toString() {
        return granted()
                ? "granted"
                : status() + " " + message()
                        + refusedBy().map(rule -> " (" + rule + ")").orElse("");
    }
}
