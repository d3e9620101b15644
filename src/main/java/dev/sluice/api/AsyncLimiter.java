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
import java.util.function.Function;

/** What the embedded and the remote limiter have in common. They differ only in how they decide a call. */
abstract class AsyncLimiter implements RateLimiter {
    private static final ThrottledLog LOG = new ThrottledLog(AsyncLimiter.class);

    final Threads threads;
    private final AtomicBoolean closed = new AtomicBoolean();

    AsyncLimiter(Threads threads) {
        this.threads = threads;
    }

    /** Cancelling the future gives up the call. */
    abstract CompletableFuture<Permit> decide(Call call, long waitMicros);

    abstract void shutDown();

    private CompletableFuture<Permit> start(Call call, long waitMicros) {
        if (isClosed()) {
            throw new IllegalStateException("The limiter is closed");
        }
        return decide(call, waitMicros);
    }

    final boolean isClosed() {
        return closed.get();
    }

    private static long micros(Duration maxWait) {
        return Math.max(0, Math.min(Micros.HOUR, TimeUnit.MICROSECONDS.convert(maxWait)));
    }

    @Override
    public Permit tryAcquire(Call call) {
        try {
            return start(call, 0).join();
        } catch (CompletionException e) {
            throw unchecked(e);
        }
    }

    @Override
    public final Permit acquire(Call call, Duration maxWait) throws InterruptedException {
        CompletableFuture<Permit> permit = start(call, micros(maxWait));
        try {
            return permit.get();
        } catch (InterruptedException e) {
            giveUp(permit);
            throw e;
        } catch (ExecutionException e) {
            throw unchecked(e);
        }
    }

    /** The answer changes threads, because a slow callback would otherwise hold up every other waiting call. */
    @Override
    public final CompletableFuture<Permit> acquireAsync(Call call, Duration maxWait) {
        CompletableFuture<Permit> permit = Futures.start(() -> start(call, micros(maxWait)));
        return permit.isDone() ? permit : follow(permit, threads, answer -> answer, () -> giveUp(permit));
    }

    /** A future for a function of the source's value. If its caller ends it first, as by a timeout, {@code onCancel} runs. */
    static <T> CompletableFuture<Permit> follow(
            CompletableFuture<T> source, Executor executor, Function<T, Permit> toPermit, Runnable onCancel) {
        CompletableFuture<Permit> result = new CompletableFuture<>();
        var unusedWatch = result.whenComplete((permit, failure) -> {
            if (!source.isDone()) {
                onCancel.run();
            }
        });
        var unused = source.thenApply(toPermit)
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

    private static void giveUp(CompletableFuture<Permit> permit) {
        if (!permit.cancel(true) && Futures.succeeded(permit)) {
            release(permit.join());
        }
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
