package dev.sluice.http.vertx;

import dev.sluice.http.Requester;
import io.vertx.core.Context;
import io.vertx.core.Vertx;
import io.vertx.ext.web.RoutingContext;
import java.util.concurrent.Executor;
import java.util.function.Consumer;

/** A requester on a Vert.x context. {@code hangUps} registers what is to happen if it hangs up. */
public record VertxRequester(Consumer<Runnable> hangUps) implements Requester {
    public static Requester of(RoutingContext http) {
        return new VertxRequester(action -> http.addEndHandler(ended -> action.run()));
    }

    @Override
    public Executor loop() {
        Context context = Vertx.currentContext();
        return task -> context.runOnContext(ignored -> task.run());
    }

    @Override
    public void onHangUp(Runnable action) {
        hangUps.accept(action);
    }
}
