package dev.sluice.store.redis.client;

import dev.sluice.store.redis.client.Discovery.Shard;
import dev.sluice.store.shared.SplitRequiredException;
import dev.sluice.store.shared.StoreUnavailableException;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.text.Words;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.redis.client.RedisClientType;
import io.vertx.redis.client.Request;
import io.vertx.redis.client.Response;
import io.vertx.redis.client.impl.ZModem;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Sends each call to the primary that has its slot, and keeps up with failovers and resharding. */
public final class ClusterRouter<C extends ScriptCall> {
    private static final int CLUSTER_SLOTS = 16_384;
    private static final int MAX_REDIRECTS = 5;
    private static final long RETRY_MILLIS = 10;
    private static final ThrottledLog LOG = new ThrottledLog(ClusterRouter.class);

    private final RedisContext context;
    private final Function<List<C>, ScriptBatch> batcher;
    private final Discovery discovery;
    private final boolean cluster;
    private final AtomicReferenceArray<@Nullable PrimaryLink<C>> bySlot;
    private final Map<Endpoint, PrimaryLink<C>> links = new HashMap<>();
    /** Set after a CROSSSLOT error, which even a server that is not configured as a Cluster may return. */
    private volatile boolean batchesBySlot;

    private long refreshes;
    private boolean stopped;

    public ClusterRouter(RedisContext context, Function<List<C>, ScriptBatch> batcher) {
        this.batcher = batcher;
        this.context = context;
        this.discovery = new Discovery(context);
        this.cluster = context.options().getType() == RedisClientType.CLUSTER;
        this.bySlot = new AtomicReferenceArray<>(cluster ? CLUSTER_SLOTS : 1);
    }

    public int hashSlot(String key) {
        return cluster || batchesBySlot ? ZModem.generate(key) : 0;
    }

    private @Nullable PrimaryLink<C> owner(int slot) {
        return bySlot.get(cluster ? slot : 0);
    }

    /** Returns the memory use of the primary that owns the key. */
    public ServerMemory memoryOf(String key) {
        PrimaryLink<C> link = owner(cluster ? hashSlot(key) : 0);
        return link == null ? ServerMemory.UNKNOWN : link.memory();
    }

    /** May be called from any thread. In an outage the call fails with {@link StoreUnavailableException}. */
    public void submit(C call) {
        call.slot = hashSlot(call.keys().get(0));
        PrimaryLink<C> link = owner(call.slot);
        if (link == null) {
            call.fail(new StoreUnavailableException());
        } else {
            link.submit(call);
        }
    }

    /** Sends one command to the primary that has the key. Any thread may call this. */
    public CompletableFuture<Response> command(String key, Request request) {
        Promise<Response> answer = Promise.promise();
        context.run(() -> {
            PrimaryLink<C> link = owner(hashSlot(key));
            (link == null
                            ? Future.<Response>failedFuture(new StoreUnavailableException())
                            : link.command(request, true))
                    .onSuccess(answer::complete)
                    .onFailure(failure -> answer.fail(new StoreUnavailableException()));
        });
        return answer.future().toCompletionStage().toCompletableFuture();
    }

    /** Starts tracking the topology. The future completes after the first attempt, whether or not it succeeded. */
    public CompletableFuture<Void> start() {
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
        if (links.isEmpty()) {
            context.health().forget(discovery.toString());
        }
        boolean first = refreshes++ == 0;
        List<Future<?>> probes = new ArrayList<>();
        for (Shard shard : stopped ? List.<Shard>of() : shards) {
            PrimaryLink<C> link = link(shard.primary(), probes);
            for (int slot = shard.firstSlot(); slot <= shard.lastSlot(); slot++) {
                bySlot.lazySet(slot, link);
            }
        }
        retireAllBut(shards.stream().map(Shard::primary).collect(Collectors.toSet()));
        links.values().forEach(PrimaryLink::checkMemory);
        return first ? Future.join(probes) : Future.succeededFuture();
    }

    private PrimaryLink<C> link(Endpoint endpoint, List<Future<?>> probes) {
        return links.computeIfAbsent(endpoint, primary -> {
            PrimaryLink<C> link = new PrimaryLink<>(context, primary, batcher, this::redirect);
            probes.add(link.probe());
            return link;
        });
    }

    private void retireAllBut(Set<Endpoint> primaries) {
        for (PrimaryLink<C> link : List.copyOf(links.values())) {
            if (!primaries.contains(link.endpoint())) {
                links.remove(link.endpoint());
                link.retire();
            }
        }
    }

    /** Follows {@code MOVED slot host:port}, {@code ASK slot host:port}, {@code TRYAGAIN} or {@code CROSSSLOT}. */
    private void redirect(C call, String words) {
        PrimaryLink<C> owner = owner(call.slot);
        boolean crossSlot = RedisFaults.isCrossSlot(words);
        if (owner == null || stopped || ++call.redirects > MAX_REDIRECTS) {
            giveUp(call, "Redis keeps redirecting a call: " + words);
        } else if (crossSlot || words.startsWith("TRYAGAIN")) {
            batchesBySlot |= crossSlot;
            separate(call, crossSlot);
        } else if (!cluster) {
            context.health()
                    .down(owner.endpoint().toString(), "it is a Cluster; set quarkus.redis.client-type=cluster", true);
            call.fail(new StoreUnavailableException());
        } else {
            move(call, owner, words);
        }
    }

    /**
     * Makes the caller split a call that has several keys, or else retries the call. While a hash slot migrates, Redis
     * rejects any call with keys on both servers, however long the migration takes.
     */
    private void separate(C call, boolean crossSlot) {
        if (call.keys().stream()
                        .map(key -> crossSlot ? hashSlot(key) : key)
                        .distinct()
                        .count()
                > 1) {
            call.fail(new SplitRequiredException());
            return;
        }
        boolean triedAlone = call.alone;
        call.alone = !crossSlot;
        call.asking = false;
        if (triedAlone) {
            context.after(RETRY_MILLIS, () -> submit(call));
        } else {
            submit(call);
        }
    }

    private void move(C call, PrimaryLink<C> owner, String words) {
        String address = words.substring(words.lastIndexOf(' ') + 1);
        int colon = address.lastIndexOf(':');
        Endpoint endpoint = discovery.redirected(
                owner.endpoint(), address.substring(0, colon), Integer.parseInt(address.substring(colon + 1)));
        if (endpoint == null) {
            giveUp(call, "Redis redirects a call to a node that announces no address: " + words);
            return;
        }
        PrimaryLink<C> target = link(endpoint, new ArrayList<>());
        call.asking = words.startsWith("ASK");
        if (!call.asking) {
            bySlot.set(call.slot, target);
        }
        target.submit(call);
    }

    private void giveUp(C call, String cause) {
        if (!stopped) {
            LOG.warn(() -> Words.printable(cause) + ". That decision follows on-store-failure");
        }
        call.fail(new StoreUnavailableException());
    }

    /** Must be called on the event loop. */
    public List<PrimaryLink<C>> primaries() {
        return List.copyOf(links.values());
    }

    public CompletableFuture<Void> stop() {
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
