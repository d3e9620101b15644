package dev.sluice.store.memcached;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.sluice.rules.limit.CounterKey;
import dev.sluice.store.shared.StoreHealth;
import dev.sluice.store.shared.StoreUnavailableException;
import dev.sluice.support.tasks.Worker;
import dev.sluice.support.text.Words;
import dev.sluice.support.time.Clock;
import io.netty.channel.EventLoop;
import java.net.InetSocketAddress;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * One server, and its circuit breaker. After a fault, calls fail at once until a probe is answered. The probe also asks
 * whether the server evicts. Everything but {@link #call}, {@link #isUp} and the look-up of its name runs on the loop.
 */
final class MemcachedServer {
    private static final long PROBE_MILLIS = 250;
    private static final long CHECK_MILLIS = 1_000;

    final EventLoop loop;
    final long timeoutMillis;
    final String name;
    final long seed;
    final StoreHealth health;
    final Rounds rounds;
    private final InetSocketAddress address;
    private final CompletableFuture<Void> tried = new CompletableFuture<>();
    /** Looks the server's name up, because Netty would block the event loop with that. */
    private final Worker lookUps = new Worker("sluice-memcached-dns");

    private @Nullable MemcachedConnection connection;
    private volatile boolean up;
    private boolean stopped;

    MemcachedServer(InetSocketAddress address, EventLoop loop, long timeoutMillis, StoreHealth health, Clock clock) {
        this.name = address.getHostString() + ":" + address.getPort();
        this.seed = CounterKey.of(name).high();
        this.address = address;
        this.loop = loop;
        this.timeoutMillis = timeoutMillis;
        this.health = health;
        this.rounds = new Rounds(this, clock);
    }

    /** Connects. The future completes after the first attempt, whether or not it succeeded. */
    CompletableFuture<Void> start() {
        lookUp();
        return tried;
    }

    private void lookUp() {
        lookUps.execute(() -> {
            InetSocketAddress found = new InetSocketAddress(address.getHostString(), address.getPort());
            loop.execute(() -> connect(found));
        });
    }

    private void connect(InetSocketAddress found) {
        if (found.isUnresolved()) {
            onFault("its name cannot be resolved");
        } else if (!stopped) {
            MemcachedConnection fresh = new MemcachedConnection(loop, found, timeoutMillis, this::onFault);
            connection = fresh;
            fresh.whenOpen(() -> check(fresh));
        }
    }

    /**
     * Checks the server periodically. A failure needs no handling here, because it closes the connection and so calls
     * {@link #onFault}.
     */
    private void check(MemcachedConnection checked) {
        var unused = checked.send(MemcachedRequest.settings()).thenAccept(reply -> {
            if (!reply.succeeded()) {
                checked.fail("it refuses commands, perhaps because it wants SASL, which Sluice does not support");
            } else if ("no".equals(checked.statistic("cas_enabled"))) {
                checked.fail("it has no compare-and-swap; start it without -C");
            } else {
                boolean evicts = "on".equals(checked.statistic("evictions"));
                up = true;
                health.up(name);
                String warning = "evicts items when it is full, so it may drop live counters. Start it with -M";
                health.memory(name, 0, evicts ? "LRU" : "none", evicts ? warning : null);
                tried.complete(null);
                var unusedTimer = loop.schedule(() -> check(checked), CHECK_MILLIS, TimeUnit.MILLISECONDS);
            }
        });
    }

    private void onFault(String cause) {
        up = false;
        if (!stopped) {
            health.down(name, Words.printable(cause), false);
            var unused = loop.schedule(this::lookUp, PROBE_MILLIS, TimeUnit.MILLISECONDS);
        }
        tried.complete(null);
    }

    /** Sends a request. Any reply other than a success, a miss or a lack of room is treated as an outage. */
    CompletableFuture<MemcachedReply> send(MemcachedRequest request) {
        MemcachedConnection current = connection;
        if (!up || current == null) {
            return failedFuture(new StoreUnavailableException());
        }
        return current.send(request).thenApply(reply -> {
            if (!reply.succeeded() && !reply.missed() && !reply.foundNoRoom()) {
                current.fail("it answered with status " + reply.status());
                throw new StoreUnavailableException();
            }
            return reply;
        });
    }

    /** Like {@link #send}, but may be called from any thread. */
    CompletableFuture<MemcachedReply> call(MemcachedRequest request) {
        return completedFuture(request).thenComposeAsync(this::send, loop);
    }

    boolean isUp() {
        return up;
    }

    CompletableFuture<Void> stop() {
        // The worker closes itself, so that the caller does not wait for a look-up.
        lookUps.execute(lookUps::close);
        return CompletableFuture.runAsync(
                () -> {
                    stopped = true;
                    if (connection != null) {
                        connection.fail("this node is stopping");
                    }
                },
                loop);
    }
}
