package dev.sluice.app;

import dev.sluice.core.Clock;
import dev.sluice.core.Store;
import dev.sluice.store.disk.CounterJournal;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.store.redis.RedisBackend;
import dev.sluice.store.shared.Fleet;
import dev.sluice.store.shared.ScaledStore;
import io.quarkus.runtime.ShutdownEvent;
import io.quarkus.runtime.StartupEvent;
import io.quarkus.runtime.configuration.MemorySize;
import io.vertx.core.Vertx;
import jakarta.enterprise.event.Observes;
import jakarta.enterprise.inject.Produces;
import jakarta.enterprise.inject.Typed;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.eclipse.microprofile.config.inject.ConfigProperty;
import org.jspecify.annotations.Nullable;

/** Builds the store from the settings: memory, a fixed share of it, or Redis with memory for outages. */
@Singleton
class StoreBeans {
    private static final long PATIENCE_SECONDS = 3;

    private final MemoryStore memory;
    private final Optional<Fleet> fleet;
    private final Store store;
    private final @Nullable SavedState state;

    StoreBeans(
            Settings settings,
            RedisSettings redis,
            Vertx vertx,
            Clock clock,
            BackgroundTasks tasks,
            @ConfigProperty(name = "quarkus.http.port", defaultValue = "8080") int port) {
        long heap = Runtime.getRuntime().maxMemory();
        long maxBytes = settings.maxMemory().map(MemorySize::asLongValue).orElse(heap / 2);
        Double share = settings.share().orElse(null);
        Setting.require(
                maxBytes >= 1024 && maxBytes < heap,
                "sluice.max-memory",
                "from 1K to less than the maximum heap, which is " + (heap >> 20) + "M");
        Setting.require(share == null || (share > 0 && share <= 1), "sluice.share", "above 0 and at most 1");
        Setting.require(
                settings.weight() >= 0.001 && settings.weight() <= 1e6, "sluice.weight", "from 0.001 to 1000000");
        Setting.require(settings.storeTimeout().toMillis() >= 1, "sluice.store-timeout", "at least 1ms");

        MemoryStore counters = new MemoryStore(clock, maxBytes);

        Fleet.Self self = new Fleet.Self(settings.weight(), settings.region().orElse(null), share);
        memory = counters;
        fleet = redis.options()
                .map(options -> new Fleet(
                        new RedisBackend(vertx, options, settings.storeTimeout(), settings.weight(), clock),
                        self,
                        counters,
                        clock));
        store = fleet.map(Fleet::store).orElseGet(() -> share == null ? counters : new ScaledStore(counters, share));
        state = SavedState.open(settings.stateDir(), port, counters, fleet.orElse(null), clock);
        tasks.every(MemoryStore.SWEEP_MICROS, "sluice-sweeper", counters::sweep);
    }

    /** Gives Redis a moment before the port opens, so that the first requests are not decided without it. */
    void start(@Observes StartupEvent event) {
        fleet.map(Fleet::start).ifPresent(StoreBeans::waitBriefly);
    }

    void stop(@Observes ShutdownEvent event) throws IOException {
        try {
            fleet.map(Fleet::stop).ifPresent(StoreBeans::waitBriefly);
        } finally {
            if (state != null) {
                state.close();
            }
        }
    }

    @Produces
    @Singleton
    Optional<CounterJournal> journal() {
        return Optional.ofNullable(state).map(SavedState::journal);
    }

    private static void waitBriefly(CompletableFuture<?> work) {
        work.copy().completeOnTimeout(null, PATIENCE_SECONDS, TimeUnit.SECONDS).join();
    }

    @Produces
    @Singleton
    @Typed(MemoryStore.class)
    MemoryStore memory() {
        return memory;
    }

    @Produces
    @Singleton
    Optional<Fleet> fleet() {
        return fleet;
    }

    @Produces
    @Singleton
    Store store() {
        return store;
    }
}
