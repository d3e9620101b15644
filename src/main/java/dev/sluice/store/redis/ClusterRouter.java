package dev.sluice.store.redis;

import dev.sluice.store.redis.client.Discovery;
import dev.sluice.store.redis.client.Discovery.Shard;
import dev.sluice.store.redis.client.Endpoint;
import dev.sluice.store.redis.client.RedisContext;
import dev.sluice.store.redis.client.RedisFaults;
import dev.sluice.store.redis.client.ServerMemory;
import dev.sluice.store.shared.SplitRequiredException;
import dev.sluice.store.shared.StoreUnavailableException;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.text.Words;
import io.vertx.core.Future;
import io.vertx.redis.client.RedisClientType;
import io.vertx.redis.client.Request;
import io.vertx.redis.client.Response;
import io.vertx.redis.client.impl.ZModem;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Sends each call to the primary that has its slot, and keeps up with failovers and resharding. */
final class ClusterRouter {
    private static final int CLUSTER_SLOTS = 16_384;
    private static final int MAX_REDIRECTS = 5;
    private static final long RETRY_MILLIS = 10;
    private static final ThrottledLog LOG = new ThrottledLog(ClusterRouter.class);

    final RedisContext context;
    final Script script;

    private final String probeKey;
    private final Discovery discovery;
    private final boolean cluster;
    private final AtomicReferenceArray<@Nullable PrimaryLink> bySlot;
    private final Map<Endpoint, PrimaryLink> links = new HashMap<>();
    /** Set after a CROSSSLOT error, which even a server that is not configured as a Cluster may return. */
    private volatile boolean batchesBySlot;

    private boolean stopped;

    /** {@code probeKey} is any key that the script may touch. */
    ClusterRouter(RedisContext context, Script script, String probeKey) {
        this.context = context;
        this.script = script;
        this.probeKey = probeKey;
        this.discovery = new Discovery(context);
        this.cluster = context.options().getType() == RedisClientType.CLUSTER;
        this.bySlot = new AtomicReferenceArray<>(cluster ? CLUSTER_SLOTS : 1);
    }

    int hashSlot(String key) {
        return cluster || batchesBySlot ? ZModem.generate(key) : 0;
    }

    private @Nullable PrimaryLink owner(int slot) {
        return bySlot.get(cluster ? slot : 0);
    }

    /** Returns the memory use of the primary that owns the key. */
    ServerMemory memoryOf(String key) {
        PrimaryLink link = owner(cluster ? hashSlot(key) : 0);
        return link == null ? ServerMemory.UNKNOWN : link.memory;
    }

    /** May be called from any thread. In an outage the call fails with {@link StoreUnavailableException}. */
    <T> CompletableFuture<T> submit(Operation<T> call) {
        route(call);
        return call.result;
    }

    void route(Operation<?> call) {
        call.slot = hashSlot(call.keys.get(0));
        PrimaryLink link = owner(call.slot);
        if (link == null) {
            call.fail(new StoreUnavailableException());
        } else {
            link.submit(call);
        }
    }

    /** Sends one command to the primary that has the key. Any thread may call this. */
    CompletableFuture<Response> command(String key, Request request) {
        CompletableFuture<Response> answer = new CompletableFuture<>();
        context.run(() -> {
            PrimaryLink link = owner(hashSlot(key));
            Future<Response> sent = link == null ? Future.failedFuture("no primary") : link.command(request, true);
            sent.onComplete(answer::complete, failure -> answer.completeExceptionally(new StoreUnavailableException()));
        });
        return answer;
    }

    /** Starts tracking the topology. The future completes after the first attempt, whether or not it succeeded. */
    CompletableFuture<Void> start() {
        CompletableFuture<Void> tried = new CompletableFuture<>();
        context.run(() -> refresh().onComplete(outcome -> tried.complete(null)));
        return tried;
    }

    private Future<?> refresh() {
        if (stopped) {
            return Future.succeededFuture();
        }
        return discovery
                .shards()
                .onFailure(failure -> {
                    if (links.isEmpty()) {
                        RedisFaults.report(context.health(), discovery.toString(), failure);
                    } else if (context.health().allUp()) {
                        LOG.warn(() -> "A failover would go unnoticed, because " + discovery + " cannot be asked: "
                                + RedisFaults.describe(failure));
                    }
                })
                .compose(this::follow)
                .onComplete(outcome -> {
                    boolean healthy = context.health().allUp();
                    if (!healthy) {
                        discovery.askAnotherNextTime();
                    }
                    context.after(healthy ? 1_000 : 250, this::refresh);
                });
    }

    private Future<?> follow(List<Shard> shards) {
        boolean first = links.isEmpty();
        if (first) {
            context.health().forget(discovery.toString());
        }
        List<Future<?>> probes = new ArrayList<>();
        Map<Endpoint, PrimaryLink> unnamed = new HashMap<>(links);
        for (Shard shard : stopped ? List.<Shard>of() : shards) {
            unnamed.remove(shard.primary());
            PrimaryLink link = link(shard.primary(), probes);
            for (int slot = shard.firstSlot(); slot <= shard.lastSlot(); slot++) {
                bySlot.lazySet(slot, link);
            }
        }
        links.keySet().removeAll(unnamed.keySet());
        unnamed.values().forEach(PrimaryLink::retire);
        links.values().forEach(PrimaryLink::checkMemory);
        return first ? Future.join(probes) : Future.succeededFuture();
    }

    private PrimaryLink link(Endpoint endpoint, List<Future<?>> probes) {
        return links.computeIfAbsent(endpoint, primary -> {
            PrimaryLink link = new PrimaryLink(this, primary, probeKey);
            probes.add(link.probe());
            return link;
        });
    }

    /** Follows {@code MOVED slot host:port}, {@code ASK slot host:port}, {@code TRYAGAIN} or {@code CROSSSLOT}. */
    void redirect(Operation<?> call, String words) {
        PrimaryLink owner = owner(call.slot);
        boolean crossSlot = RedisFaults.isCrossSlot(words);
        if (owner == null || stopped || ++call.redirects > MAX_REDIRECTS) {
            giveUp(call, "Redis keeps redirecting a call: " + words);
        } else if (crossSlot || words.startsWith("TRYAGAIN")) {
            batchesBySlot |= crossSlot;
            separate(call, crossSlot);
        } else if (!cluster) {
            context.health()
                    .down(owner.endpoint.toString(), "it is a Cluster; set quarkus.redis.client-type=cluster", true);
            call.fail(new StoreUnavailableException());
        } else {
            move(call, owner, words);
        }
    }

    /**
     * Makes the caller split a call that has several keys, or else retries the call. While a hash slot migrates, Redis
     * rejects any call with keys on both servers, however long the migration takes. A counter and its marker cannot be
     * split, so for them that is an outage.
     */
    private void separate(Operation<?> call, boolean crossSlot) {
        Stream<?> places = crossSlot ? call.keys.stream().map(this::hashSlot) : call.keys.stream();
        if (places.distinct().count() > 1) {
            call.fail(call.charges.size() > 1 ? new SplitRequiredException() : new StoreUnavailableException());
            return;
        }
        boolean triedAlone = call.alone;
        call.alone = !crossSlot;
        call.asking = false;
        if (triedAlone) {
            context.after(RETRY_MILLIS, () -> route(call));
        } else {
            route(call);
        }
    }

    private void move(Operation<?> call, PrimaryLink owner, String words) {
        Endpoint endpoint = discovery.redirected(owner.endpoint, words.substring(words.lastIndexOf(' ') + 1));
        if (endpoint == null) {
            giveUp(call, "Redis redirects a call to a node that announces no address: " + words);
            return;
        }
        PrimaryLink target = link(endpoint, new ArrayList<>());
        call.asking = words.startsWith("ASK");
        if (!call.asking) {
            bySlot.set(call.slot, target);
        }
        target.submit(call);
    }

    private void giveUp(Operation<?> call, String cause) {
        if (!stopped) {
            LOG.warn(() -> Words.printable(cause) + ". That decision follows on-store-failure");
        }
        call.fail(new StoreUnavailableException());
    }

    /** Must be called on the event loop. */
    List<PrimaryLink> primaries() {
        return List.copyOf(links.values());
    }

    CompletableFuture<Void> stop() {
        return CompletableFuture.runAsync(
                () -> {
                    stopped = true;
                    discovery.close();
                    links.values().forEach(PrimaryLink::close);
                    links.clear();
                },
                context::run);
    }

    @Override
    public String toString() {
        return discovery.toString();
    }
}
