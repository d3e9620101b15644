package dev.sluice.store.shared;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.sluice.support.tasks.Futures;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The shared store could not be asked, did not answer in time, or has a damaged value. No other failure counts as an outage. */
public final class StoreUnavailableException extends RuntimeException {
    private final boolean mayHaveRun;
    private final boolean damage;

    /** For a call that was never sent. */
    public StoreUnavailableException() {
        this("the store is unavailable", false);
    }

    public StoreUnavailableException(String cause, boolean mayHaveRun) {
        this(cause, mayHaveRun, false);
    }

    private StoreUnavailableException(String cause, boolean mayHaveRun, boolean damage) {
        super(cause, null, false, false);
        this.mayHaveRun = mayHaveRun;
        this.damage = damage;
    }

    /** Creates the failure for a damaged counter. It is marked as possibly run, because a retry would not help. */
    static StoreUnavailableException ofDamage() {
        return new StoreUnavailableException("the counter's value is damaged", true, true);
    }

    boolean isDamage() {
        return damage;
    }

    /** Whether the failure is an outage that the call met before it was sent, so that sending it later is safe. */
    public static boolean leftUnsent(@Nullable Throwable failure) {
        return failure != null
                && Futures.cause(failure) instanceof StoreUnavailableException outage
                && !outage.mayHaveRun;
    }

    /** Whether the failure is a transient outage, which a retry may get past, rather than a damaged value. */
    static boolean mayPass(@Nullable Throwable failure) {
        return failure != null && Futures.cause(failure) instanceof StoreUnavailableException outage && !outage.damage;
    }

    public static boolean isCauseOf(@Nullable Throwable failure) {
        return failure != null && Futures.cause(failure) instanceof StoreUnavailableException;
    }

    /** Returns the work's result, or the substitute if the work meets an outage. Other failures propagate. */
    public static <T> CompletableFuture<T> orElse(CompletableFuture<T> work, T substitute) {
        return work.exceptionallyCompose(
                failure -> isCauseOf(failure) ? completedFuture(substitute) : failedFuture(failure));
    }

    /** Completes when the work has succeeded or met an outage. {@link StoreHealth} logs outages. */
    public static CompletableFuture<Boolean> tolerate(CompletableFuture<?> work) {
        return orElse(work.thenApply(done -> true), false);
    }
}
