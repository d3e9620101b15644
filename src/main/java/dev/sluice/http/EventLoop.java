package dev.sluice.http;

import dev.sluice.util.Futures;
import io.vertx.core.Context;
import io.vertx.core.Vertx;
import io.vertx.ext.web.RoutingContext;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** Brings a result back to the event loop of the request that waits for it. */
public final class EventLoop {
    private EventLoop() {}

    /**
     * Call on the request's event loop. A result that is ready is handed over at once, with no hop. If the client hangs
     * up first, the future is cancelled.
     */
    public static <T> void whenDone(
            RoutingContext http, CompletableFuture<T> future, Consumer<Throwable> failure, Consumer<T> success) {
        if (Futures.succeeded(future)) {
            success.accept(future.join());
            return;
        }
        http.addEndHandler(ended -> future.cancel(false));
        Context loop = Vertx.currentContext();
        var unused = future.whenComplete((result, error) -> loop.runOnContext(ignored -> {
            try {
                if (error == null) {
                    success.accept(result);
                } else {
                    failure.accept(Futures.cause(error));
                }
            } catch (RuntimeException e) {
                http.fail(e);
            }
        }));
    }
}
