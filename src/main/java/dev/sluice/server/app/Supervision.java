package dev.sluice.server.app;

import dev.sluice.server.transport.EventLoops;
import dev.sluice.support.tasks.CurrentLoop;
import dev.sluice.support.tasks.Worker;
import dev.sluice.support.time.Micros;
import io.quarkus.runtime.ShutdownEvent;
import io.quarkus.runtime.StartupEvent;
import io.vertx.core.Vertx;
import jakarta.enterprise.event.Observes;
import jakarta.inject.Singleton;

/** Ends a process that can no longer serve, so that its supervisor restarts it. */
@Singleton
class Supervision {
    private static final int EXIT_CODE = 70;

    private final Worker thread = new Worker("sluice-watchdog");

    void start(@Observes StartupEvent event, Vertx vertx) {
        EventLoops.all(vertx).forEach(CurrentLoop::register);
        thread.every(Micros.SECOND, new Watchdog(EventLoops.all(vertx), Supervision::exit)::check);
    }

    void stop(@Observes ShutdownEvent event) {
        thread.close();
    }

    /** Halts the JVM at once, because an orderly shutdown would need the threads or memory that have failed. */
    static void exit(String cause) {
        try {
            System.err.println("Sluice can no longer serve, and exits: " + cause);
        } finally {
            Runtime.getRuntime().halt(EXIT_CODE);
        }
    }
}
