package dev.sluice.server.admin.metrics;

import dev.sluice.engine.Limiter;
import dev.sluice.node.Engine;
import dev.sluice.rules.file.RulesFile;
import dev.sluice.rules.identity.Rejection;
import dev.sluice.server.audit.AccessLog;
import dev.sluice.server.audit.DecisionLog;
import dev.sluice.server.proxy.BackendFigures;
import dev.sluice.server.transport.Connections;
import dev.sluice.store.disk.CounterJournal;
import dev.sluice.store.lease.Leases;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.store.redis.RedisBackend;
import dev.sluice.store.shared.Fleet;
import dev.sluice.store.shared.StoreHealth;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Timer;
import io.micrometer.prometheus.PrometheusMeterRegistry;
import io.quarkus.arc.properties.UnlessBuildProperty;
import io.quarkus.runtime.StartupEvent;
import jakarta.enterprise.event.Observes;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.LongConsumer;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.stream.LongStream;

/**
 * Exposes to Prometheus the figures that the node keeps anyway, so metrics add no cost to a request. No label value
 * comes from a request.
 */
@Singleton
@UnlessBuildProperty(name = "quarkus.micrometer.enabled", stringValue = "false", enableIfMissing = true)
class Metrics {
    private static final long[] UPSTREAM_BUCKET_MICROS = {
        1_000, 5_000, 25_000, 100_000, 250_000, 1_000_000, 5_000_000, 30_000_000
    };
    private static final long[] STORE_BUCKET_MICROS = {
        250, 500, 1_000, 2_500, 5_000, 10_000, 25_000, 50_000, 100_000, 250_000
    };

    private final PrometheusMeterRegistry registry;

    Metrics(PrometheusMeterRegistry registry) {
        this.registry = registry;
    }

    void register(
            @Observes StartupEvent event,
            Engine node,
            Connections connections,
            Optional<BackendFigures> backends,
            Optional<DecisionLog> decisionLog,
            Optional<AccessLog> accessLog) {
        backends.ifPresent(this::register);
        accessLog.ifPresent(
                log -> counter("access.log.dropped", "Requests that the access log left out", log::dropped));
        Limiter limiter = node.limiter();
        MemoryStore memory = node.memory();
        RulesFile file = node.rulesFile();
        Runtime runtime = Runtime.getRuntime();
        registry.getPrometheusRegistry().register(new RuleMetrics(limiter));
        counter(
                "failures",
                "Requests that got 503 because memory was full, the store was away or the node was stopping",
                limiter.statistics()::failures);
        counter("unmatched", "Requests that met no rule, and so were not limited", limiter.statistics()::unmatched);
        gauge(
                "rules.digest",
                "A hash of the rules file in force, which is equal on nodes with the same rules",
                () -> limiter.rules().digest());
        for (Rejection reason : Rejection.values()) {
            LongSupplier rejected = () -> node.credentials().rejected(reason);
            counter("tokens.rejected", "Signed tokens that were not accepted", rejected, "reason", reason.label());
        }
        gauge("counters", "Counters in this node's memory", memory::counters);
        gauge("memory.used.bytes", "The memory that this node's counters hold", memory::usedBytes);
        gauge("memory.budget.bytes", "The memory that counters may hold: sluice.max-memory", memory::maxBytes);
        gauge(
                "heap.used.bytes",
                "The heap in use, garbage included",
                () -> runtime.totalMemory() - runtime.freeMemory());
        CounterJournal journal = node.journal();
        if (journal != null) {
            flag("state.failing", "1 while counters cannot be saved in sluice.state-dir", journal::isFailing);
        }
        decisionLog.ifPresent(log ->
                counter("decision.log.dropped", "Refusals and faults that the decision log left out", log::dropped));
        gauge("connections", "Open connections", connections::count);
        gauge("connections.capacity", "How many connections may be open", connections::capacity);
        gauge("connections.held.bytes", "The memory that requests and unread answers hold", connections::bufferedBytes);
        counter("connections.dropped", "Connections that were closed to keep within a cap", connections::dropped);
        gauge("queue.waiters", "Requests that wait in a queue", limiter::waiting);
        gauge("queue.capacity", "How many requests may wait: sluice.max-waiters", limiter.options()::maxWaiters);
        counter(
                "reload.failures",
                "Edits of the rules file that were not applied",
                () -> file == null ? 0 : file.failures());
        flag(
                "rules.stale",
                "1 while the rules file has an edit that was not applied",
                () -> file != null && file.failure() != null);
        Fleet fleet = node.fleet();
        if (fleet != null) {
            register(fleet);
        }
    }

    private void register(BackendFigures backends) {
        for (String label : BackendFigures.CLASSES) {
            LongSupplier responses = () -> backends.count(label);
            counter("upstream.responses", "The answers of the proxy's backends", responses, "class", label);
        }
        counter(
                "upstream.without.usage",
                "Answers of an LLM whose usage was not understood, and was estimated",
                backends::withoutUsage);
        backends.onLatency(latency(
                "upstream.latency", "How long the proxy's backends took to begin a response", UPSTREAM_BUCKET_MICROS));
    }

    private LongConsumer latency(String name, String description, long[] bucketMicros) {
        Timer timer = Timer.builder("sluice." + name)
                .description(description)
                .serviceLevelObjectives(LongStream.of(bucketMicros)
                        .mapToObj(micros -> Duration.ofNanos(1_000 * micros))
                        .toArray(Duration[]::new))
                .register(registry);
        return nanos -> timer.record(nanos, TimeUnit.NANOSECONDS);
    }

    private void register(Leases leases) {
        gauge("leases", "Counters of which this node has a lease", leases::count);
        gauge("lease.held.tokens", "Leased tokens that are not yet spent", leases::heldTokens);
        counter("lease.spent.tokens", "Leased tokens that were spent", leases::spentTokens);
        counter("lease.renewals", "Calls to Redis for leases", leases::renewals);
    }

    private void register(Fleet fleet) {
        StoreHealth health = fleet.health();
        flag("store.fallback", "1 while a server of the shared store is away", () -> !health.allUp());
        flag(
                "store.evicts",
                "1 if the shared store may evict counters",
                () -> health.servers().stream().anyMatch(StoreHealth.Server::evicts));
        counter("store.fallback.decisions", "Decisions made by on-store-failure", fleet::fallbackDecisions);
        counter(
                "store.repeated.refusals",
                "Refusals repeated without asking the shared store",
                fleet.store()::cachedRefusals);
        gauge("nodes", "Nodes last seen in the shared store", fleet::nodes);
        gauge("share.ratio", "This node's share of a limit while the shared store is away", fleet::share);

        health.onLatency(latency(
                "store.latency",
                "The round trip of an answered call to the shared store, which carries a batch of decisions",
                STORE_BUCKET_MICROS));
        if (fleet.backend() instanceof RedisBackend redis) {
            register(redis.leases());
        }
    }

    private void flag(String name, String description, BooleanSupplier value) {
        gauge(name, description, () -> value.getAsBoolean() ? 1 : 0);
    }

    private void gauge(String name, String description, Supplier<Number> value) {
        Gauge.builder("sluice." + name, value).description(description).register(registry);
    }

    private void counter(String name, String description, LongSupplier value, String... tags) {
        FunctionCounter.builder("sluice." + name, this, self -> (double) value.getAsLong())
                .tags(tags)
                .description(description)
                .register(registry);
    }
}
