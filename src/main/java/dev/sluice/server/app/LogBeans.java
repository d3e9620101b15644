package dev.sluice.server.app;

import dev.sluice.engine.Limiter;
import dev.sluice.server.audit.AccessLog;
import dev.sluice.server.audit.DecisionLog;
import dev.sluice.server.audit.JsonLog;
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
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;

/** Opens the decision log and the access log, if the settings ask for them. */
@Singleton
class LogBeans {
    private static final long MAX_PENDING_BYTES = 32 << 20;

    private final List<JsonLog<?>> opened = new CopyOnWriteArrayList<>();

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

    private <T extends JsonLog<?>> T open(String setting, String name, Opener<T> opener, Clock clock) {
        long maxBytes = Math.min(MAX_PENDING_BYTES, Runtime.getRuntime().maxMemory() / 16);
        try {
            T log = opener.open(name, maxBytes, clock);
            log.start();
            opened.add(log);
            return log;
        } catch (IOException e) {
            throw new ConfigurationException(
                    setting + ": " + Words.printable(name) + " cannot be written: " + Words.of(e));
        }
    }

    void listen(@Observes StartupEvent event, Optional<DecisionLog> decisions, Limiter limiter) {
        decisions.ifPresent(limiter.statistics()::listen);
    }

    /** Closes the logs last during shutdown, when no more decisions are being made. */
    void stop(@Observes @Priority(Integer.MAX_VALUE) ShutdownEvent event) throws IOException {
        for (JsonLog<?> log : opened) {
            log.close();
        }
    }
}
