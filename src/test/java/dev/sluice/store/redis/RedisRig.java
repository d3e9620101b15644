package dev.sluice.store.redis;

import dev.sluice.RedisServer;
import dev.sluice.engine.decision.Charges;
import dev.sluice.engine.decision.Store;
import dev.sluice.store.lease.Lender;
import dev.sluice.store.redis.client.RedisContext;
import dev.sluice.store.shared.Namespace;
import dev.sluice.store.shared.SharedCounters;
import dev.sluice.store.shared.StoreHealth;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.ManualClock;
import dev.sluice.support.time.Micros;
import io.vertx.core.Vertx;
import io.vertx.redis.client.RedisOptions;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;

/** The real script on a real Redis, with Redis's clock replaced by one that the test sets. */
public final class RedisRig implements AutoCloseable {
    /** Keys expire in real time, so they get an hour more than they ask for. */
    private static final String ON_TEST_CLOCK = """
            #!lua flags=allow-oom
            local real = redis
            local redis = {acl_check_cmd = real.acl_check_cmd, call = function(command, ...)
              local words = {...}
              if command == 'TIME' then return real.call('HMGET', 'clock', 'seconds', 'micros') end
              if command == 'PEXPIRE' or command == 'SET' then words[#words] = words[#words] + 3600000 end
              return real.call(command, unpack(words))
            end}
            """;

    static final Keys KEYS = new Keys(Namespace.DEFAULT);

    static final long EXTRA_MILLIS = 3_600_000;

    final RedisServer redis = new RedisServer().start();
    private final RedisCounters counters;
    private final Vertx vertx = Vertx.vertx();
    private final RedisContext context;
    private long toldMicros = -1;

    public RedisRig() {
        this(UnaryOperator.identity());
    }

    /** Runs an edited script. */
    RedisRig(UnaryOperator<String> edit) {
        setTime(Charges.START);
        String source = edit.apply(RedisBackend.script()).replaceFirst("#!lua .*\n", ON_TEST_CLOCK);
        context = new RedisContext(
                vertx.getOrCreateContext(),
                new RedisOptions().setConnectionString(redis.uri()),
                30_000,
                new StoreHealth("Redis"));
        // This clock stands still, so the tests also cover a node whose time is far from Redis's.
        Script script = new Script(source, new ManualClock(Charges.START));
        ClusterRouter servers = new ClusterRouter(context, script, KEYS.nodes());
        servers.start().join();
        counters = new RedisCounters(servers, KEYS, new ManualClock(Charges.START));
    }

    public SharedCounters counters() {
        return counters;
    }

    public Lender lender() {
        return counters;
    }

    public synchronized void setTime(long micros) {
        if (micros != toldMicros) {
            redis.call("HSET", "clock", "seconds", micros / Micros.SECOND, "micros", micros % Micros.SECOND);
            toldMicros = micros;
        }
    }

    /** Lets the event loop go round, and so read what has already arrived. */
    void drain() {
        CompletableFuture<Void> done = new CompletableFuture<>();
        context.run(() -> context.after(10, () -> done.complete(null)));
        done.join();
    }

    /** Empties Redis, and returns it as a store with no repeated refusals and no fallback. */
    public Store emptyStore(Clock clock) {
        redis.call("FLUSHALL");
        toldMicros = -1;
        counters.configure(List.of());
        return Charges.storeOf(counters, () -> setTime(clock.nowMicros()));
    }

    @Override
    public void close() {
        vertx.close().toCompletionStage().toCompletableFuture().join();
        redis.close();
    }
}
