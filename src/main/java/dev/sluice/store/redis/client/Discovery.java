package dev.sluice.store.redis.client;

import dev.sluice.store.shared.StoreUnavailableException;
import io.vertx.core.Future;
import io.vertx.redis.client.Command;
import io.vertx.redis.client.RedisClientType;
import io.vertx.redis.client.Request;
import io.vertx.redis.client.Response;
import java.net.URI;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds the primaries: the configured server, the one that a Sentinel names, or those of a Cluster. Runs on the loop.
 */
final class Discovery {
    /** A primary and its slots, both ends included. Outside a Cluster there is only slot 0. */
    record Shard(Endpoint primary, int firstSlot, int lastSlot) {}

    private final RedisContext context;
    private final List<Endpoint> seeds;
    private List<Endpoint> informants;
    private int turn;
    private @Nullable Connection connection;

    Discovery(RedisContext context) {
        this.context = context;
        this.seeds = context.options().getEndpoints().stream()
                .map(uri -> new Endpoint(URI.create(uri)))
                .toList();
        this.informants = seeds;
    }

    /** Asks one informant after another until one answers. */
    Future<List<Shard>> shards() {
        return context.options().getType() == RedisClientType.STANDALONE
                ? Future.succeededFuture(List.of(new Shard(seeds.get(0), 0, 0)))
                : ask(informants.size());
    }

    private Future<List<Shard>> ask(int tries) {
        Endpoint informant = informants.get(turn % informants.size());
        boolean sentinel = context.options().getType() == RedisClientType.SENTINEL;
        if (connection == null) {
            connection = context.connect(informant.withoutDatabase());
        }
        Request request = sentinel
                ? Request.cmd(Command.SENTINEL)
                        .arg("GET-MASTER-ADDR-BY-NAME")
                        .arg(context.options().getMasterName())
                : Request.cmd(Command.CLUSTER).arg("SLOTS");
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
            throw new StoreUnavailableException("Sentinel knows no primary named "
                    + context.options().getMasterName() + " (quarkus.redis.master-name)");
        }
        return List.of(new Shard(at(informant, address), 0, 0));
    }

    private List<Shard> slots(Endpoint informant, Response ranges) {
        List<Shard> shards = ranges.stream()
                .map(range -> new Shard(
                        at(informant, range.get(2)),
                        range.get(0).toInteger(),
                        range.get(1).toInteger()))
                .toList();
        if (shards.isEmpty()) {
            throw new StoreUnavailableException("the Cluster has no slots yet");
        }
        informants = Stream.concat(seeds.stream(), shards.stream().map(Shard::primary))
                .distinct()
                .toList();
        return shards;
    }

    private static Endpoint at(Endpoint informant, Response address) {
        return informant.at(
                address.get(0) == null ? "" : address.get(0).toString(),
                address.get(1).toInteger());
    }

    /** An informant that is cut off from the others would name a dead primary for ever. */
    void askAnotherNextTime() {
        turn = (turn + 1) % informants.size();
        close();
    }

    void close() {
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
