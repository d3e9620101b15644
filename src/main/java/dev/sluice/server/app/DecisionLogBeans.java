package dev.sluice.server.app;

import dev.sluice.engine.Limiter;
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

/** Opens the decision log, if the settings ask for one. */
@Singleton
class DecisionLogBeans {
    private static final long MAX_PENDING_BYTES = 32 << 20;

    private final Worker thread = new Worker("sluice-decision-log");

    @Produces
    @Singleton
    Optional<DecisionLog> log(Settings settings, Clock clock) {
        return settings.decisionLog().map(name -> {
            try {
                return new DecisionLog(
                        name, Math.min(MAX_PENDING_BYTES, Runtime.getRuntime().maxMemory() / 16), clock);
            } catch (IOException e) {
                throw new ConfigurationException(
                        "sluice.decision-log: " + Words.printable(name) + " cannot be written: " + Words.of(e));
            }
        });
    }

    void start(@Observes StartupEvent event, Optional<DecisionLog> setting, Limiter limiter) {
        setting.ifPresent(log -> {
            limiter.statistics().listen(log);
            thread.every(DecisionLog.WRITE_MICROS, log::write);
        });
    }

    /** This comes last, when nothing is being decided any more. */
    void stop(@Observes @Priority(Integer.MAX_VALUE) ShutdownEvent event, Optional<DecisionLog> log)
            throws IOException {
        if (thread.stop() && log.isPresent()) {
            log.get().close();
        }
    }
}
