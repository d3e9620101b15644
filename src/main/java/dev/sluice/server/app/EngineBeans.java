package dev.sluice.server.app;

import dev.sluice.engine.Limiter;
import dev.sluice.node.Engine;
import dev.sluice.node.Storage;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.file.CodeRule;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.SystemClock;
import io.quarkus.arc.DefaultBean;
import io.quarkus.runtime.ShutdownDelayInitiatedEvent;
import io.quarkus.runtime.ShutdownEvent;
import io.quarkus.runtime.StartupEvent;
import io.vertx.core.Vertx;
import jakarta.annotation.PreDestroy;
import jakarta.enterprise.event.Observes;
import jakarta.enterprise.inject.Produces;
import jakarta.inject.Singleton;
import org.eclipse.microprofile.config.inject.ConfigProperty;

/** Builds the engine from the settings, and starts and stops it with the server. */
@Singleton
class EngineBeans {
    private static final int TRACKED_CLIENTS = 128;

    private final SystemClock systemClock = new SystemClock();

    @Produces
    @Singleton
    @DefaultBean
    Clock clock() {
        return systemClock;
    }

    @Produces
    @Singleton
    Engine engine(
            Settings settings,
            RedisSettings redis,
            Vertx vertx,
            Clock clock,
            @ConfigProperty(name = "quarkus.http.port", defaultValue = "8080") int port) {
        Setting.require(settings.maxWaiters() >= 0, "sluice.max-waiters", "at least 0");

        Setting.require(
                settings.limit().isEmpty() || settings.rules().isEmpty(),
                "sluice.limit",
                "left out when sluice.rules is set, because the file has the limits");
        RuleSet withoutFile = Setting.checked(
                "sluice.limit",
                () -> CodeRule.ofService(
                        settings.limit().orElse(CodeRule.BUILT_IN.limits()), RouteSettings.names(settings)));
        Storage storage = new StorageSettings(settings, redis, vertx, port).open(clock);
        // Only the dashboard shows refused clients, so track none if it is disabled.
        var options = new Limiter.Options(
                settings.region().orElse(null),
                AdminBeans.token(settings).isPresent() ? TRACKED_CLIENTS : 0,
                settings.maxWaiters(),
                storage.backend() == null ? settings.share().orElse(1.0) : 1);
        return Setting.checked(
                "sluice.state-dir",
                () -> new Engine(settings.rules().orElse(null), withoutFile, storage, options, clock));
    }

    @Produces
    @Singleton
    Limiter limiter(Engine engine) {
        return engine.limiter();
    }

    /** This runs before the port opens, so that a mistake in a setting stops start-up. */
    void start(@Observes StartupEvent event, Engine engine) {
        engine.start(engine.worker("sluice-sweeper"));
    }

    void drain(@Observes ShutdownDelayInitiatedEvent event, Limiter limiter) {
        limiter.drain();
    }

    void stop(@Observes ShutdownEvent event, Engine engine) {
        engine.close();
    }

    @PreDestroy
    void stopTimers() {
        systemClock.close();
    }
}
