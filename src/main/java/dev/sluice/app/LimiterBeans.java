package dev.sluice.app;

import dev.sluice.core.Clock;
import dev.sluice.http.RequestReader;
import dev.sluice.limiter.Limiter;
import dev.sluice.rules.InvalidRules;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.RulesFile;
import dev.sluice.store.memory.MemoryStore;
import io.quarkus.runtime.StartupEvent;
import io.quarkus.runtime.configuration.MemorySize;
import jakarta.enterprise.event.Observes;
import jakarta.enterprise.inject.Produces;
import jakarta.enterprise.inject.Typed;
import jakarta.inject.Singleton;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jboss.logging.Logger;

/** Builds the limiter and its store from the settings. */
@Singleton
class LimiterBeans {
    private static final Logger LOG = Logger.getLogger(LimiterBeans.class);
    private static final int TRACKED_CLIENTS = 128;
    private static final int LOGGED_MISTAKES = 20;

    private final Settings settings;
    private final Chores chores;

    LimiterBeans(Settings settings, Chores chores) {
        this.settings = settings;
        this.chores = chores;
    }

    @Produces
    @Singleton
    @Typed(MemoryStore.class)
    MemoryStore memory(Clock clock) {
        long heap = Runtime.getRuntime().maxMemory();
        long maxBytes = settings.maxMemory().map(MemorySize::asLongValue).orElse(heap / 2);
        Setting.require(
                maxBytes >= 1024 && maxBytes < heap,
                "sluice.max-memory",
                "from 1K to less than the maximum heap, which is " + (heap >> 20) + "M");
        MemoryStore memory = new MemoryStore(clock, maxBytes);
        chores.every(MemoryStore.SWEEP_MICROS, "sluice-sweeper", memory::sweep);
        return memory;
    }

    @Produces
    @Singleton
    Optional<RulesFile> rulesFile() {
        return settings.rules().map(RulesFile::new);
    }

    @Produces
    @Singleton
    Limiter limiter(Optional<RulesFile> file, MemoryStore store) {
        RuleSet rules =
                Setting.checked("sluice.rules", () -> file.map(RulesFile::load).orElseGet(RuleSet::builtIn));
        Limiter limiter = new Limiter(rules, store, settings.region().orElse(null), TRACKED_CLIENTS);
        file.ifPresent(watched -> chores.every(RulesFile.POLL_MICROS, "sluice-rules", () -> reload(watched, limiter)));
        return limiter;
    }

    /** Builds everything before the port opens, so that a mistake in a setting stops start-up. */
    void start(@Observes StartupEvent event, Limiter limiter, RequestReader reader) {}

    private static void reload(RulesFile file, Limiter limiter) {
        try {
            RuleSet rules = file.poll();
            if (rules != null) {
                limiter.reload(rules);
                LOG.infof("Reloaded the rules: %d in force", rules.rules().size());
            }
        } catch (InvalidRules e) {
            LOG.errorf(
                    "Keeping the old rules, because the edited file has mistakes:%n%s",
                    e.mistakes().stream().limit(LOGGED_MISTAKES).collect(Collectors.joining("\n")));
        }
    }
}
