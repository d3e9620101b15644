package dev.sluice.store.shared;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.sluice.support.tasks.Futures;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.text.Words;
import java.util.concurrent.CompletableFuture;

/**
 * A stored counter cannot be read. That counter follows its rule's {@code on-store-failure}, and no other counter is
 * affected. The call is marked as possibly run, because a retry would not help.
 */
public final class DamagedCounterException extends StoreUnavailableException {
    private static final ThrottledLog LOG = new ThrottledLog(DamagedCounterException.class);

    private DamagedCounterException() {
        super("the counter's value is damaged", true);
    }

    /**
     * Returns the exception for a call that met a damaged value. A call on several counters must be split, because only
     * asking about each one alone shows which is damaged.
     */
    public static RuntimeException of(String product, String key, int counters) {
        if (counters > 1) {
            return new SplitRequiredException();
        }
        LOG.warn(
                () -> "The value of " + Words.printable(key) + " in " + product
                        + " is damaged, so that counter follows its rule's on-store-failure. Reset the counter, or delete that key");
        return new DamagedCounterException();
    }

    /** Completes when the work has succeeded or has met a damaged counter. */
    public static <T> CompletableFuture<T> skip(CompletableFuture<T> work) {
        return work.exceptionallyCompose(failure -> Futures.cause(failure) instanceof DamagedCounterException
                ? completedFuture(null)
                : failedFuture(failure));
    }
}
