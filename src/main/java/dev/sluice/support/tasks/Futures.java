package dev.sluice.support.tasks;

import static java.util.concurrent.CompletableFuture.failedFuture;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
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

    /** Like {@code thenCompose}, except that cancelling the result also cancels the second step. */
    public static <T, R> CompletableFuture<R> then(CompletableFuture<T> first, Function<T, CompletableFuture<R>> next) {
        if (succeeded(first)) {
            return next.apply(first.join());
        }
        CompletableFuture<R> result = new CompletableFuture<>();
        var unused = first.thenCompose(value -> {
                    CompletableFuture<R> second = result.isDone() ? result : next.apply(value);
                    var unusedWatch = result.whenComplete((answer, failure) -> second.cancel(false));
                    return second;
                })
                .whenComplete((answer, failure) -> {
                    if (failure == null) {
                        result.complete(answer);
                    } else {
                        result.completeExceptionally(cause(failure));
                    }
                });
        return result;
    }
}
