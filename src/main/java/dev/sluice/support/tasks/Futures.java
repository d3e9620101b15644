package dev.sluice.support.tasks;

import static java.util.concurrent.CompletableFuture.failedFuture;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Helpers for {@link CompletableFuture}. */
public final class Futures {
    private Futures() {}

    /** Starts the work, and turns anything that it throws into a failed future, so that its caller gets one answer. */
    public static <T> CompletableFuture<T> start(Supplier<CompletableFuture<T>> work) {
        try {
            return work.get();
        } catch (RuntimeException | Error e) {
            return failedFuture(e);
        }
    }

    public static boolean succeeded(CompletableFuture<?> future) {
        return future.isDone() && !future.isCompletedExceptionally();
    }

    /** The failure itself, without the wrapper that a dependent future puts around it. */
    public static Throwable cause(Throwable failure) {
        return failure instanceof CompletionException && failure.getCause() != null ? failure.getCause() : failure;
    }

    public static CompletableFuture<Void> all(Stream<? extends CompletableFuture<?>> futures) {
        return CompletableFuture.allOf(futures.toArray(CompletableFuture<?>[]::new));
    }

    /** The results of all the futures, in their order. */
    public static <T> CompletableFuture<List<T>> results(Stream<CompletableFuture<T>> futures) {
        List<CompletableFuture<T>> started = futures.toList();
        return all(started.stream())
                .thenApply(done -> started.stream().map(CompletableFuture::join).toList());
    }

    /** Fails the result if the work fails. */
    public static void forwardFailure(CompletableFuture<?> work, CompletableFuture<?> result) {
        var unused = work.exceptionally(failure -> {
            result.completeExceptionally(cause(failure));
            return null;
        });
    }

    /**
     * Like {@code thenCompose}, except that cancelling the result also cancels the second step. If it is too late for
     * that, the result is not cancelled either, so that its caller learns of whatever that step has acquired.
     */
    public static <T, R> CompletableFuture<R> then(CompletableFuture<T> first, Function<T, CompletableFuture<R>> next) {
        if (succeeded(first)) {
            return next.apply(first.join());
        }
        AtomicBoolean claimed = new AtomicBoolean();
        CompletableFuture<Boolean> unwanted = new CompletableFuture<>();
        CompletableFuture<R> result = new CompletableFuture<>() {
            @Override
            public boolean cancel(boolean interrupts) {
                unwanted.complete(true);
                return claimed.compareAndSet(false, true) ? super.cancel(interrupts) : isCancelled();
            }
        };
        var unusedEnd = result.whenComplete((answer, failure) -> unwanted.complete(true));
        CompletableFuture<R> both = first.thenCompose(value -> {
            CompletableFuture<R> second =
                    claimed.compareAndSet(false, true) && !result.isDone() ? next.apply(value) : result;
            var unusedWatch = unwanted.thenRun(() -> second.cancel(false));
            return second;
        });
        forwardFailure(both.thenAccept(result::complete), result);
        return result;
    }
}
