package dev.sluice.server.app;

import dev.sluice.node.Engine;
import dev.sluice.rules.file.RulesFile;
import io.quarkus.runtime.LaunchMode;
import io.quarkus.runtime.Quarkus;
import io.quarkus.runtime.StartupEvent;
import io.quarkus.runtime.annotations.RegisterForReflection;
import jakarta.enterprise.event.Observes;
import jakarta.inject.Singleton;
import java.lang.reflect.Proxy;
import java.util.Optional;
import java.util.logging.Logger;

/**
 * Exits with code 0 on SIGTERM and SIGINT, and reloads the rules on SIGHUP. By default the JVM would exit on all three,
 * with the signal in its exit code.
 */
@Singleton
@RegisterForReflection(classNames = "sun.misc.Signal")
class Signals {
    void install(@Observes StartupEvent event, Engine engine) {
        if (LaunchMode.current() == LaunchMode.NORMAL) {
            handle("TERM", () -> Quarkus.asyncExit(0));
            handle("INT", () -> Quarkus.asyncExit(0));
            handle("HUP", () -> Optional.ofNullable(engine.rulesFile()).ifPresent(RulesFile::readAgain));
        }
    }

    /**
     * Installs a handler through {@code sun.misc.Signal}, the JDK's only API for signals. It uses reflection because
     * the compiler's warning about these types cannot be suppressed.
     */
    private static void handle(String name, Runnable action) {
        try {
            Class<?> signal = Class.forName("sun.misc.Signal");
            Class<?> handler = Class.forName("sun.misc.SignalHandler");
            Object running = Proxy.newProxyInstance(
                    Signals.class.getClassLoader(), new Class<?>[] {handler}, (self, method, arguments) -> {
                        action.run();
                        return null;
                    });
            signal.getMethod("handle", signal, handler)
                    .invoke(null, signal.getConstructor(String.class).newInstance(name), running);
        } catch (ReflectiveOperationException e) {
            Logger.getLogger("dev.sluice").warning("SIG" + name + " cannot be handled on this system");
        }
    }
}
