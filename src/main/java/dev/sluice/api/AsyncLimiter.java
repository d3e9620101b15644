package dev.sluice.api;

import dev.sluice.support.tasks.Futures;
import dev.sluice.support.tasks.Threads;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.time.Micros;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * What the embedded and the remote limiter have in common. They differ only in how they decide a call.
 *
 * @param <T> what the engine or the server answers with
 */
abstract class AsyncLimiter<T> implements RateLimiter {
    private static final ThrottledLog LOG = new ThrottledLog(AsyncLimiter.class);

    final Threads threads;
    private final AtomicBoolean closed = new AtomicBoolean();

    AsyncLimiter(Threads threads) {
        this.threads = threads;
    }

    /** Cancelling the future gives up the call. */
    abstract CompletableFuture<T> decide(Call call, long waitMicros);

    abstract Permit permit(T answer);

    abstract void shutDown();

    /** An answer that is not ready at once is handed over on the executor. */
    private CompletableFuture<Permit> start(Call call, Duration maxWait, Executor executor) {
        if (isClosed()) {
            throw new IllegalStateException("The limiter is closed");
        }
        long waitMicros = Math.max(0, Math.min(Micros.HOUR, TimeUnit.MICROSECONDS.convert(maxWait)));
        CompletableFuture<T> answer = decide(call, waitMicros);
        if (Futures.succeeded(answer)) {
            return CompletableFuture.completedFuture(permit(answer.join()));
        }
        return follow(answer, answer.isDone() ? Runnable::run : executor);
    }

    final boolean isClosed() {
        return closed.get();
    }

    @Override
    public Permit tryAcquire(Call call) {
        try {
            return start(call, Duration.ZERO, Runnable::run).join();
        } catch (CompletionException e) {
            throw unchecked(e);
        }
    }

    @Override
    public final Permit acquire(Call call, Duration maxWait) throws InterruptedException {
        CompletableFuture<Permit> permit = start(call, maxWait, Runnable::run);
        try {
            return permit.get();
        } catch (InterruptedException e) {
            if (!permit.cancel(true) && Futures.succeeded(permit)) {
                release(permit.join());
            }
            throw e;
        } catch (ExecutionException e) {
            throw unchecked(e);
        }
    }

    /** The answer changes threads, because a slow callback would otherwise hold up every other waiting call. */
    @Override
    public final CompletableFuture<Permit> acquireAsync(Call call, Duration maxWait) {
        return Futures.start(() -> start(call, maxWait, threads));
    }

    /** The future permit for an answer. If the caller ends that future first, as by a timeout, the call is given up. */
    private CompletableFuture<Permit> follow(CompletableFuture<T> answer, Executor executor) {
        CompletableFuture<Permit> result = new CompletableFuture<>();
        var unusedWatch = result.whenComplete((permit, failure) -> {
            if (!answer.isDone()) {
                answer.cancel(false);
            }
        });
        var unused = answer.thenApply(this::permit)
                .whenCompleteAsync(
                        (permit, failure) -> {
                            if (failure != null) {
                                result.completeExceptionally(Futures.cause(failure));
                            } else if (!result.complete(permit)) {
                                release(permit);
                            }
                        },
                        executor);
        return result;
    }

    /** The permit came just as its caller gave up. */
    private static void release(Permit permit) {
        LOG.watch(permit.closeAsync(), "A permit could not be given back");
    }

    private static RuntimeException unchecked(Exception wrapper) {
        return wrapper.getCause() instanceof RuntimeException cause
                ? cause
                : new IllegalStateException(wrapper.getCause());
    }

    @Override
    public final void close() {
        if (closed.compareAndSet(false, true)) {
            shutDown();
        }
    }
}
