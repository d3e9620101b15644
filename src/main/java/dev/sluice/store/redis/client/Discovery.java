package dev.sluice.store.redis.client;

import dev.sluice.store.shared.StoreUnavailableException;
import io.vertx.core.Future;
import io.vertx.redis.client.Command;
import io.vertx.redis.client.RedisClientType;
import io.vertx.redis.client.Request;
import io.vertx.redis.client.Response;
import java.net.URI;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds the primaries: the configured server, the one that a Sentinel names, or those of a Cluster. It runs on the event loop.
 */
public final class Discovery {
    /** A primary and its slots, both ends included. Outside a Cluster there is only slot 0. */
    public record Shard(Endpoint primary, int firstSlot, int lastSlot) {}

    private final RedisContext context;
    private final List<Endpoint> seeds;
    private List<Endpoint> informants;
    private final Map<Endpoint, Endpoint> announced = new HashMap<>();
    private int turn;
    private @Nullable Connection connection;

    public Discovery(RedisContext context) {
        this.context = context;
        this.seeds = context.options().getEndpoints().stream()
                .map(uri -> new Endpoint(URI.create(uri)))
                .toList();
        this.informants = seeds;
    }

    /** Returns the primaries. With Sentinel or Cluster, it asks the known servers in turn until one answers. */
    public Future<List<Shard>> shards() {
        return context.options().getType() == RedisClientType.STANDALONE
                ? Future.succeededFuture(List.of(new Shard(seeds.get(0), 0, 0)))
                : ask(informants.size());
    }

    private Future<List<Shard>> ask(int tries) {
        Endpoint informant = informants.get(turn % informants.size());
        boolean sentinel = context.options().getType() == RedisClientType.SENTINEL;
        if (connection == null) {
            connection = new Connection(context, informant.withoutDatabase());
        }
        Request request = sentinel
                ? Request.cmd(Command.SENTINEL)
                        .arg("GET-MASTER-ADDR-BY-NAME")
                        .arg(context.options().getMasterName())
                : Request.cmd(Command.CLUSTER, "SLOTS");
        return connection
                .send(request, context.patienceMillis())
                .map(answer -> sentinel ? primary(informant, answer) : slots(informant, answer))
                .recover(failure -> {
                    askAnotherNextTime();
                    return tries > 1 ? ask(tries - 1) : Future.failedFuture(failure);
                });
    }

    private List<Shard> primary(Endpoint informant, @Nullable Response address) {
        if (address == null) {
            throw new StoreUnavailableException(
                    "Sentinel knows no primary named " + context.options().getMasterName()
                            + " (quarkus.redis.master-name)",
                    false);
        }
        return List.of(new Shard(at(informant, address), 0, 0));
    }

    private List<Shard> slots(Endpoint informant, Response ranges) {
        announced.clear();
        List<Shard> shards = ranges.stream()
                .map(range -> new Shard(
                        clusterNode(informant, range.get(2)),
                        range.get(0).toInteger(),
                        range.get(1).toInteger()))
                .toList();
        if (shards.isEmpty()) {
            throw new StoreUnavailableException("the Cluster has no slots yet", false);
        }
        informants = Stream.concat(seeds.stream(), shards.stream().map(Shard::primary))
                .distinct()
                .toList();
        return shards;
    }

    /**
     * Reads a node's entry in {@code CLUSTER SLOTS}. The entry starts with the preferred endpoint, which is empty for
     * the host that was asked and {@code ?} if unknown. A map of the node's other names follows. Under TLS an announced
     * host name is preferred, because certificates are issued for names.
     */
    private Endpoint clusterNode(Endpoint informant, Response node) {
        Endpoint preferred = at(informant, node);
        String hostname = otherName(node, "hostname");
        String host = informant.usesTls() && !hostname.isEmpty() ? hostname : preferred.host();
        String ip = otherName(node, "ip");
        if (host.equals("?") && ip.isEmpty()) {
            throw new StoreUnavailableException(
                    "a Cluster node announces no address; set its cluster-announce-hostname", false);
        }
        Endpoint chosen = informant.at(host.equals("?") ? ip : host, preferred.port());
        announced.put(preferred, chosen);
        return chosen;
    }

    /** Returns one of the other names of a node in {@code CLUSTER SLOTS}, which is empty if it announces none. */
    private static String otherName(Response node, String kind) {
        Response names = node.size() > 3 ? node.get(3) : null;
        return names != null && names.containsKey(kind) ? names.get(kind).toString() : "";
    }

    /** The server that a redirection names. It is null for an unknown endpoint, which only the next discovery can find. */
    @Nullable
    public Endpoint redirected(Endpoint from, String address) {
        int colon = address.lastIndexOf(':');
        String host = address.substring(0, colon);
        Endpoint named = from.at(host, Integer.parseInt(address.substring(colon + 1)));
        return host.equals("?") ? null : announced.getOrDefault(named, named);
    }

    private static Endpoint at(Endpoint informant, Response address) {
        return informant.at(
                address.get(0) == null ? "" : address.get(0).toString(),
                address.get(1).toInteger());
    }

    /**
     * Switches to the next server, because one that is partitioned from the others would name a dead primary for ever.
     */
    public void askAnotherNextTime() {
        turn = (turn + 1) % informants.size();
        close();
    }

    public void close() {
        if (connection != null) {
            connection.close();
        }
        connection = null;
    }

    /** The configured addresses, for messages. */
    @Override
    public String toString() {
        return seeds.stream().map(Endpoint::toString).collect(Collectors.joining(", "));
    }
}
