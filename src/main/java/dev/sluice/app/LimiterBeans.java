package dev.sluice.app;

import dev.sluice.core.Clock;
import dev.sluice.core.Store;
import dev.sluice.http.RequestReader;
import dev.sluice.identity.Credentials;
import dev.sluice.limiter.Limiter;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.file.InvalidRulesException;
import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.rules.file.RulesFile;
import dev.sluice.store.memory.MemoryStore;
import io.quarkus.runtime.ShutdownDelayInitiatedEvent;
import io.quarkus.runtime.StartupEvent;
import jakarta.enterprise.event.Observes;
import jakarta.enterprise.inject.Produces;
import jakarta.inject.Singleton;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jboss.logging.Logger;

/** Builds the limiter, and keeps its rules up to date. */
@Singleton
class LimiterBeans {
    private static final Logger LOG = Logger.getLogger(LimiterBeans.class);
    private static final int TRACKED_CLIENTS = 128;
    private static final int LOGGED_MISTAKES = 20;

    private final Settings settings;
    private final BackgroundTasks tasks;

    LimiterBeans(Settings settings, BackgroundTasks tasks) {
        this.settings = settings;
        this.tasks = tasks;
    }

    @Produces
    @Singleton
    Optional<RulesFile> rulesFile(MemoryStore memory) {
        return settings.rules().map(path -> new RulesFile(path, memory::usedBytes));
    }

    @Produces
    @Singleton
    Credentials credentials(Clock clock) {
        Credentials credentials = new Credentials(tasks.thread("sluice-tokens"), clock);
        tasks.every(Credentials.POLL_MICROS, "sluice-keys", credentials::poll);
        return credentials;
    }

    @Produces
    @Singleton
    Limiter limiter(Optional<RulesFile> file, Store store, Credentials credentials, Clock clock) {
        Setting.require(settings.maxWaiters() >= 0, "sluice.max-waiters", "at least 0");
        // Only the dashboard shows who is refused, so without it no name is kept.
        var options = new Limiter.Options(
                settings.region().orElse(null),
                settings.adminToken().isPresent() ? TRACKED_CLIENTS : 0,
                settings.maxWaiters());
        RuleSet rules =
                Setting.checked("sluice.rules", () -> file.map(RulesFile::load).orElseGet(RuleSetReader::builtIn));
        rules.warnings().forEach(warning -> LOG.warn(warning.text()));
        credentials.follow(rules);
        Limiter limiter = new Limiter(rules, store, clock, options);
        file.ifPresent(watched ->
                tasks.every(RulesFile.POLL_MICROS, "sluice-rules", () -> reload(watched, limiter, credentials)));
        return limiter;
    }

    /** Builds everything before the port opens, so that a mistake in a setting stops start-up. */
    void start(@Observes StartupEvent event, Limiter limiter, RequestReader reader) {}

    void drain(@Observes ShutdownDelayInitiatedEvent event, Limiter limiter) {
        limiter.drain();
    }

    private static void reload(RulesFile file, Limiter limiter, Credentials credentials) {
        try {
            RuleSet rules = file.poll();
            if (rules != null) {
                credentials.follow(rules);
                limiter.reload(rules);
                rules.warnings().forEach(warning -> LOG.warn(warning.text()));
                LOG.infof("Reloaded the rules: %d in force", rules.rules().size());
            }
        } catch (InvalidRulesException e) {
            LOG.errorf(
                    "Keeping the old rules, because the edited file has mistakes:%n%s",
                    e.mistakes().stream().limit(LOGGED_MISTAKES).collect(Collectors.joining("\n")));
        }
    }
}
