package dev.sluice.api;

import java.net.URI;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/**
 * Decides whether a call may go ahead. It is safe to share between threads.
 *
 * <pre>{@code
 * try (RateLimiter limiter = RateLimiter.of("3/10s")) {
 *     boolean allowed = limiter.tryAcquire("ana").granted();
 * }
 * }</pre>
 *
 * <p>A call is charged to every rule that matches it, or to none. The methods throw {@link IllegalArgumentException} for
 * a call that the rules cannot accept, such as one whose {@code ip} is not an address, and {@link IllegalStateException}
 * once the limiter is closed.
 */
public interface RateLimiter extends AutoCloseable {
    /** A limiter in this process that gives each client these limits, such as {@code "60/minute"}. */
    static RateLimiter of(String... limits) {
        return embedded().limits(limits).build();
    }

    /** Builds a limiter that decides in this process. */
    static EmbeddedBuilder embedded() {
        return new EmbeddedBuilder();
    }

    /** Builds a client of the Sluice server at an address such as {@code http://localhost:8080}. */
    static RemoteBuilder remote(URI server, WhenUnreachable whenUnreachable) {
        return new RemoteBuilder(server, whenUnreachable);
    }

    /** Decides a call at once. It blocks only for the round trip to a server or a shared store. */
    Permit tryAcquire(Call call);

    /** The same for a call that has only a client's name. */
    default Permit tryAcquire(String client) {
        return tryAcquire(Call.by(client));
    }

    /**
     * Waits until the call fits, in order of arrival. A call that cannot fit within {@code maxWait} is refused as soon as
     * that is certain. The longest wait is an hour.
     *
     * @throws InterruptedException if the thread is interrupted. The call then leaves its queue uncharged.
     */
    Permit acquire(Call call, Duration maxWait) throws InterruptedException;

    /** The same without blocking. Cancelling the future takes the call out of its queue. */
    CompletableFuture<Permit> acquireAsync(Call call, Duration maxWait);

    /** Ends every wait with a permit that is not granted, and stops the limiter's threads. */
    @Override
    void close();
}
