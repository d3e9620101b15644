package dev.sluice.store.redis.client;

import dev.sluice.store.redis.Operation;
import dev.sluice.store.redis.client.Discovery.Shard;
import dev.sluice.store.shared.StoreUnavailableException;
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
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Sends each operation to the primary that has its slot, and keeps up with failovers and resharding. */
public final class SlotRouter {
    private static final int CLUSTER_SLOTS = 16_384;
    private static final int MAX_REDIRECTS = 5;
    private static final long RETRY_MILLIS = 10;
    private static final int REFRESHES_PER_POLICY_CHECK = 10;

    private final RedisContext context;
    private final Discovery discovery;
    private final boolean cluster;
    private final AtomicReferenceArray<@Nullable PrimaryLink> bySlot;
    private final Map<Endpoint, PrimaryLink> links = new HashMap<>();
    private long refreshes;
    private boolean stopped;

    public SlotRouter(RedisContext context) {
        this.context = context;
        this.discovery = new Discovery(context);
        this.cluster = context.options().getType() == RedisClientType.CLUSTER;
        this.bySlot = new AtomicReferenceArray<>(cluster ? CLUSTER_SLOTS : 1);
    }

    public int slot(String key) {
        return cluster ? ZModem.generate(key) : 0;
    }

    /** From any thread. The future fails with {@link StoreUnavailableException}. */
    public <T> CompletableFuture<T> submit(Operation<T> operation) {
        operation.slot = slot(operation.keys.get(0));
        PrimaryLink link = bySlot.get(operation.slot);
        if (link == null) {
            operation.result.completeExceptionally(new StoreUnavailableException());
        } else {
            link.submit(operation);
        }
        return operation.result;
    }

    /** Sends one command to the primary that has the key. From any thread. */
    public CompletableFuture<Response> command(String key, Request request) {
        Promise<Response> answer = Promise.promise();
        context.run(() -> {
            PrimaryLink link = bySlot.get(slot(key));
            (link == null
                            ? Future.<Response>failedFuture(new StoreUnavailableException())
                            : link.command(request, true))
                    .onComplete(answer);
        });
        return answer.future().toCompletionStage().toCompletableFuture();
    }

    /** Starts following the deployment. The future completes once the first try has ended, well or badly. */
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
                        context.health().down(discovery.toString(), failure);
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
            PrimaryLink link = link(shard.primary(), probes);
            for (int slot = shard.firstSlot(); slot <= shard.lastSlot(); slot++) {
                bySlot.lazySet(slot, link);
            }
        }
        retireAllBut(shards.stream().map(Shard::primary).collect(Collectors.toSet()));
        if (refreshes % REFRESHES_PER_POLICY_CHECK == 0) {
            links.values().forEach(PrimaryLink::checkEvictionPolicy);
        }
        return first ? Future.join(probes) : Future.succeededFuture();
    }

    private PrimaryLink link(Endpoint endpoint, List<Future<?>> probes) {
        return links.computeIfAbsent(endpoint, primary -> {
            PrimaryLink link = new PrimaryLink(context, primary, this::redirect);
            probes.add(link.probe());
            return link;
        });
    }

    private void retireAllBut(Set<Endpoint> primaries) {
        for (PrimaryLink link : List.copyOf(links.values())) {
            if (!primaries.contains(link.endpoint())) {
                links.remove(link.endpoint());
                link.retire();
            }
        }
    }

    /** Follows {@code MOVED slot host:port}, {@code ASK slot host:port} or {@code TRYAGAIN}. */
    private void redirect(Operation<?> operation, String words) {
        PrimaryLink owner = bySlot.get(operation.slot);
        if (!cluster && owner != null) {
            context.health()
                    .down(
                            owner.endpoint().toString(),
                            new StoreUnavailableException("it is a Cluster; set quarkus.redis.client-type=cluster"));
        }
        if (!cluster || owner == null || stopped || ++operation.redirects > MAX_REDIRECTS) {
            operation.result.completeExceptionally(new StoreUnavailableException());
            return;
        }
        operation.asking = words.startsWith("ASK");
        if (words.startsWith("TRYAGAIN")) {
            context.after(RETRY_MILLIS, () -> owner.submit(operation));
            return;
        }
        String address = words.substring(words.lastIndexOf(' ') + 1);
        int colon = address.lastIndexOf(':');
        PrimaryLink target = link(
                owner.endpoint().at(address.substring(0, colon), Integer.parseInt(address.substring(colon + 1))),
                new ArrayList<>());
        if (!operation.asking) {
            bySlot.set(operation.slot, target);
        }
        target.submit(operation);
    }

    /** Call on the loop. */
    public List<PrimaryLink> primaries() {
        return List.copyOf(links.values());
    }

    public void stop() {
        context.run(() -> {
            stopped = true;
            discovery.close();
            retireAllBut(Set.of());
        });
    }

    @Override
    public String toString() {
        return discovery.toString();
    }
}
