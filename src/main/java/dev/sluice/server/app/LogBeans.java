package dev.sluice.server.app;

import dev.sluice.engine.Limiter;
import dev.sluice.server.audit.AccessLog;
import dev.sluice.server.audit.DecisionLog;
import dev.sluice.support.tasks.Worker;
import dev.sluice.support.text.Words;
import dev.sluice.support.time.Clock;
import io.quarkus.runtime.ShutdownEvent;
import io.quarkus.runtime.StartupEvent;
import io.quarkus.runtime.configuration.ConfigurationException;
import jakarta.annotation.Priority;
import jakarta.enterprise.event.Observes;
import jakarta.enterprise.inject.Produces;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.util.Optional;

/** Opens the decision log and the access log, if the settings ask for them. */
@Singleton
class LogBeans {
    private static final long MAX_PENDING_BYTES = 32 << 20;

    private final Worker thread = new Worker("sluice-decision-log");

    private final Worker accessThread = new Worker("sluice-access-log");

    private interface Opener<T> {
        T open(String name, long maxBytes, Clock clock) throws IOException;
    }

    @Produces
    @Singleton
    Optional<DecisionLog> decisionLog(Settings settings, Clock clock) {
        return settings.decisionLog().map(name -> open("sluice.decision-log", name, DecisionLog::new, clock));
    }

    @Produces
    @Singleton
    Optional<AccessLog> accessLog(Settings settings, Clock clock) {
        return settings.accessLog().map(name -> open("sluice.access-log", name, AccessLog::new, clock));
    }

    private static <T> T open(String setting, String name, Opener<T> opener, Clock clock) {
        try {
            return opener.open(
                    name, Math.min(MAX_PENDING_BYTES, Runtime.getRuntime().maxMemory() / 16), clock);
        } catch (IOException e) {
            throw new ConfigurationException(
                    setting + ": " + Words.printable(name) + " cannot be written: " + Words.of(e));
        }
    }

    void start(
            @Observes StartupEvent event,
            Optional<DecisionLog> decisions,
            Optional<AccessLog> accesses,
            Limiter limiter) {
        decisions.ifPresent(log -> {
            limiter.statistics().listen(log);
            thread.every(DecisionLog.WRITE_MICROS, log::write);
        });
        accesses.ifPresent(log -> accessThread.every(AccessLog.WRITE_MICROS, log::write));
    }

    /** Closes the logs last during shutdown, when no more decisions are being made. */
    void stop(
            @Observes @Priority(Integer.MAX_VALUE) ShutdownEvent event,
            Optional<DecisionLog> decisions,
            Optional<AccessLog> accesses)
            throws IOException {
        if (thread.stop() && decisions.isPresent()) {
            decisions.get().close();
        }
        if (accessThread.stop() && accesses.isPresent()) {
            accesses.get().close();
        }
    }
}
