package dev.sluice.store.shared;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.core.Clock;
import dev.sluice.core.Store;
import dev.sluice.store.lease.Leases;
import dev.sluice.store.redis.RedisCounters;
import dev.sluice.store.redis.client.RedisContext;
import dev.sluice.store.redis.client.Script;
import dev.sluice.store.redis.client.SlotRouter;
import io.vertx.core.Vertx;
import io.vertx.redis.client.RedisOptions;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * This node's part in a fleet that shares Redis: builds the store, keeps up the heartbeat, and says how things stand.
 */
public final class Fleet {
    /**
     * This node.
     *
     * @param share its share of each limit in an outage, if that is not to follow from the weights
     */
    public record Self(
            double weight,
            @Nullable String region,
            @Nullable Double share) {}

    private final StoreHealth health;
    private final Clock clock;
    private final Self self;
    private final SlotRouter servers;
    private final Membership members;
    private final Leases leases;
    private final RefusalCache refusals;
    private final Fallback fallback;
    private final Store store;
    private volatile boolean stopped;

    /** {@code memory} holds the counters of an outage. */
    public Fleet(Vertx vertx, RedisOptions options, Duration timeout, Self self, Store memory, Clock clock) {
        this(
                new RedisContext(
                        vertx.getOrCreateContext(), options, timeout.toMillis(), Script.decide(), new StoreHealth()),
                self,
                memory,
                clock);
    }

    Fleet(RedisContext context, Self self, Store memory, Clock clock) {
        this.clock = clock;
        this.self = self;
        this.health = context.health();
        this.servers = new SlotRouter(context);
        this.members = new Membership(servers, self.weight(), self.region());
        SharedCounters counters = new RedisCounters(context, servers);
        this.leases = new Leases(counters, clock, self.weight());
        this.refusals = new RefusalCache(clock);
        this.fallback =
                new Fallback(new ScaledStore(memory, spec -> requireNonNullElse(self.share(), members.share(spec))));
        this.store = new SharedStore(counters, leases, refusals, fallback);
    }

    /** The future completes once Redis has been tried, whether or not it answered. */
    public CompletableFuture<?> start() {
        return servers.start().thenCompose(tried -> beat());
    }

    private CompletableFuture<?> beat() {
        if (stopped) {
            return completedFuture(null);
        }
        return members.beat()
                .handle((learned, away) -> clock.schedule(Membership.BEAT_MICROS, () -> {
                    var unused = beat();
                }));
    }

    /** Returns unspent tokens and says goodbye. */
    public CompletableFuture<?> stop() {
        stopped = true;
        return CompletableFuture.allOf(leases.close(), members.leave())
                .handle((done, away) -> null)
                .thenRun(servers::stop);
    }

    public Store store() {
        return store;
    }

    public StoreHealth health() {
        return health;
    }

    public Leases leases() {
        return leases;
    }

    /** The nodes last seen, this one included; 0 before Redis has answered. */
    public int nodes() {
        return members.count();
    }

    public double share() {
        return requireNonNullElse(self.share(), members.share());
    }

    public long fallbackDecisions() {
        return fallback.decisions();
    }

    public long repeatedRefusals() {
        return refusals.repeated();
    }

    /** The configured addresses, without credentials. */
    public String addresses() {
        return servers.toString();
    }
}
