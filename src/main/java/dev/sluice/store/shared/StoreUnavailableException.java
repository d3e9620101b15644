package dev.sluice.store.shared;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.sluice.support.tasks.Futures;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The shared store could not be asked, did not answer in time, or has a damaged value. No other failure counts as an outage. */
public class StoreUnavailableException extends RuntimeException {
    private final boolean mayHaveRun;

    /** For a call that was never sent. */
    public StoreUnavailableException() {
        this("the store is unavailable", false);
    }

    public StoreUnavailableException(String cause, boolean mayHaveRun) {
        super(cause, null, false, false);
        this.mayHaveRun = mayHaveRun;
    }

    /** Whether the failure is an outage that the call met before it was sent, so that sending it later is safe. */
    public static boolean leftUnsent(@Nullable Throwable failure) {
        return failure != null
                && Futures.cause(failure) instanceof StoreUnavailableException outage
                && !outage.mayHaveRun;
    }

    /** Whether the failure is a transient outage, which a retry may get past, rather than a damaged value. */
    static boolean mayPass(@Nullable Throwable failure) {
        return failure != null && isCauseOf(failure) && !(Futures.cause(failure) instanceof DamagedCounterException);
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
