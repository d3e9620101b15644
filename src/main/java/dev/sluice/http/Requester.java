package dev.sluice.http;

import dev.sluice.support.tasks.Futures;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;

/** A client or a caller that waits on an event loop for its answer. */
public interface Requester {
    /** Call this on that event loop. Tasks that are given to the result run there too. */
    Executor loop();

    /** The action runs on the event loop if the requester hangs up before it has its answer. */
    void onHangUp(Runnable action);

    /**
     * Hands the result over on the requester's event loop, and at once if it is ready. If the requester hangs up first, the future
     * is cancelled. {@code failure} also gets whatever a late {@code success} throws.
     */
    default <T> void await(CompletableFuture<T> future, Consumer<Throwable> failure, Consumer<T> success) {
        if (Futures.succeeded(future)) {
            success.accept(future.join());
            return;
        }
        onHangUp(() -> future.cancel(false));
        Executor loop = loop();
        var unused = future.whenComplete((result, error) -> loop.execute(() -> {
            try {
                if (error == null) {
                    success.accept(result);
                }
            } catch (RuntimeException e) {
                failure.accept(e);
            }
            if (error != null) {
                failure.accept(Futures.cause(error));
            }
        }));
    }
}
