package dev.sluice.app;

import dev.sluice.core.Micros;
import dev.sluice.util.Worker;
import io.netty.util.concurrent.EventExecutor;
import io.quarkus.runtime.ShutdownEvent;
import io.quarkus.runtime.StartupEvent;
import io.vertx.core.Vertx;
import io.vertx.core.impl.VertxInternal;
import jakarta.enterprise.event.Observes;
import jakarta.inject.Singleton;
import java.util.ArrayList;
import java.util.List;

/** Ends a process that can no longer serve, so that its supervisor restarts it. */
@Singleton
class Supervision {
    private static final int EXIT_CODE = 70;

    private final Worker thread = new Worker("sluice-watchdog");

    void start(@Observes StartupEvent event, Vertx vertx) {
        List<EventExecutor> loops = new ArrayList<>();
        ((VertxInternal) vertx).getEventLoopGroup().forEach(loops::add);
        ((VertxInternal) vertx).getAcceptorEventLoopGroup().forEach(loops::add);
        thread.every(Micros.SECOND, new Watchdog(loops, Supervision::exit)::check);
    }

    void stop(@Observes ShutdownEvent event) {
        thread.close();
    }

    /** An orderly shutdown would need the very threads or memory that have failed. */
    static void exit(String cause) {
        try {
            System.err.println("Sluice can no longer serve, and exits: " + cause);
        } finally {
            Runtime.getRuntime().halt(EXIT_CODE);
        }
    }
}
