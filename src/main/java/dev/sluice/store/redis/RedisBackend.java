package dev.sluice.store.redis;

import dev.sluice.store.lease.Leases;
import dev.sluice.store.lease.LeasingCounters;
import dev.sluice.store.redis.client.RedisContext;
import dev.sluice.store.shared.Member;
import dev.sluice.store.shared.Namespace;
import dev.sluice.store.shared.SharedBackend;
import dev.sluice.store.shared.SharedCounters;
import dev.sluice.store.shared.SharedValues;
import dev.sluice.store.shared.StoreHealth;
import dev.sluice.support.io.Resources;
import dev.sluice.support.time.Clock;
import io.vertx.core.Vertx;
import io.vertx.redis.client.Command;
import io.vertx.redis.client.RedisOptions;
import io.vertx.redis.client.Request;
import io.vertx.redis.client.Response;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Redis as a fleet's shared store. */
public final class RedisBackend implements SharedBackend {
    /** What {@link #isUsable} accepts, for messages. */
    public static final String USABLE =
            "URIs such as redis://localhost:6379 or rediss://user:password@host:6379/0, with no underscore in a host name";

    private final String heartbeat = lua("heartbeat");
    private final StoreHealth health = new StoreHealth("Redis");
    private final ClusterRouter router;
    private final Namespace namespace;
    private final Keys keys;
    private final Leases leases;
    private final SharedCounters counters;
    private final SharedValues values;

    /** {@code weight} is this node's capacity relative to the others, by which leases divide a scarce limit. */
    public RedisBackend(
            Vertx vertx, RedisOptions options, Namespace namespace, Duration timeout, double weight, Clock clock) {
        this.namespace = namespace;
        keys = new Keys(namespace);
        RedisContext context = new RedisContext(vertx.getOrCreateContext(), options, timeout.toMillis(), health);
        router = new ClusterRouter(context, new Script(script(), clock), keys.nodes());
        RedisCounters exact = new RedisCounters(router, keys, clock);
        leases = new Leases(exact, clock, weight);
        counters = new LeasingCounters(exact, leases);
        values = new RedisValues(router, keys, lua("values"));
    }

    /** Checks a URI early, because the Redis client reports these mistakes with a stack trace or only on connecting. */
    public static boolean isUsable(String endpoint) {
        URI uri = URI.create(endpoint);
        boolean numberedDatabase = !endpoint.matches(".*[?&]db=(?!\\d{1,9}(&|$)).*");
        return numberedDatabase
                && (endpoint.startsWith("unix://")
                        || (endpoint.matches("rediss?://.*")
                                && uri.getHost() != null
                                && uri.getPath().matches("(/\\d{0,9})?")));
    }

    /** Returns the source of the {@link Script}. */
    static String script() {
        return Stream.of("prelude", "leases", "layout", "ledger", "log", "steady", "buckets", "periods", "decide")
                .map(RedisBackend::lua)
                .collect(Collectors.joining());
    }

    static String lua(String name) {
        return Resources.text("/redis/" + name + ".lua");
    }

    @Override
    public CompletableFuture<?> start() {
        return router.start();
    }

    @Override
    public CompletableFuture<?> stop() {
        return leases.close().thenCompose(returned -> router.stop());
    }

    @Override
    public SharedCounters counters() {
        return counters;
    }

    @Override
    public SharedValues values() {
        return values;
    }

    @Override
    public CompletableFuture<List<Member>> announce(Member self, int aliveSeconds) {
        Request request =
                Request.cmd(Command.EVAL, heartbeat, 1, keys.nodes(), self.id(), self.description(), aliveSeconds);
        return router.command(keys.nodes(), request).thenApply(RedisBackend::members);
    }

    private static List<Member> members(Response alive) {
        List<Member> members = new ArrayList<>();
        for (int i = 0; i < alive.size(); i += 2) {
            String afterExpiry = alive.get(i + 1).toString().split(" ", 2)[1];
            Member.parse(alive.get(i).toString(), afterExpiry).forEach(members::add);
        }
        return members;
    }

    @Override
    public StoreHealth health() {
        return health;
    }

    @Override
    public boolean lends() {
        return true;
    }

    public Leases leases() {
        return leases;
    }

    @Override
    public String description() {
        return "Redis at " + router + namespace.described();
    }
}
