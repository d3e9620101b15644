package dev.sluice.server.app;

import dev.sluice.server.cli.Commands;
import io.quarkus.runtime.Quarkus;
import io.quarkus.runtime.annotations.QuarkusMain;

/** Starts the server, or runs a command. */
@QuarkusMain
public final class Main {
    /** Quarkus makes this class a bean, and would need reflection for a private constructor. */
    Main() {}

    public static void main(String[] args) {
        // Commands branch off before Quarkus starts, so that they open no port.
        int code = args.length == 0 ? Commands.SERVE : Commands.run(KnownSettings.ALL, args);
        if (code != Commands.SERVE) {
            System.exit(code);
        }
        setUpLibraries();
        Thread.setDefaultUncaughtExceptionHandler(
                (thread, failure) -> Supervision.exit(thread.getName() + " died of " + failure));
        Quarkus.run();
    }

    /**
     * Sets the options that Vert.x and Netty read only from system properties. application.properties repeats some of
     * them for native images.
     */
    private static void setUpLibraries() {
        // Quarkus's URI validation sends non-JSON errors, and rejects queries that browsers send, such as ?a|b.
        System.setProperty("vertx.disableURIValidation", "true");

        // This makes Netty load dev.sluice.server.transport.Pipeline as a service.
        System.setProperty("io.netty.bootstrap.extensions", "serviceload");
        // application.properties sizes the event loops by this.
        System.setProperty("cpu.count", Integer.toString(Runtime.getRuntime().availableProcessors()));
    }
}
