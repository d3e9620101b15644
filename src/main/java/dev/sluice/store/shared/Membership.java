package dev.sluice.store.shared;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.core.CounterSpec;
import dev.sluice.core.Micros;
import dev.sluice.store.redis.Keys;
import dev.sluice.store.redis.client.Script;
import dev.sluice.store.redis.client.SlotRouter;
import io.vertx.redis.client.Command;
import io.vertx.redis.client.Request;
import io.vertx.redis.client.Response;
import java.util.HashMap;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The nodes that share Redis, known from their heartbeats, and this node's share of a limit among them.
 *
 * <p>A node is forgotten only after Redis has answered several times without it. Otherwise the first node back after a
 * restart of Redis would think itself alone, and take the whole limit in the next outage.
 */
final class Membership {
    static final long BEAT_MICROS = Micros.SECOND;
    private static final int ALIVE_SECONDS = 4;
    private static final int BEATS_TO_FORGET = 5;

    private record Member(double weight, String region, long lastBeat) {}

    private final String script = Script.text("heartbeat");
    private final String id = UUID.randomUUID().toString();
    private final Map<String, Member> members = new HashMap<>();
    private final SlotRouter servers;
    private final double weight;
    private final String region;
    private long beats;
    private volatile double share = 1;
    private volatile double regionalShare = 1;
    private volatile int count;

    Membership(SlotRouter servers, double weight, @Nullable String region) {
        this.servers = servers;
        this.weight = weight;
        this.region = requireNonNullElse(region, "");
    }

    CompletableFuture<Void> beat() {
        return announce(weight).thenAccept(this::learn);
    }

    /** A weight of 0 tells the others at once. */
    CompletableFuture<?> leave() {
        return announce(0);
    }

    private CompletableFuture<Response> announce(double announced) {
        return servers.command(
                Keys.NODES,
                Request.cmd(Command.EVAL)
                        .arg(script)
                        .arg(1)
                        .arg(Keys.NODES)
                        .arg(id)
                        .arg(announced + " " + region)
                        .arg(ALIVE_SECONDS));
    }

    private synchronized void learn(Response alive) {
        beats++;
        for (int i = 0; i < alive.size(); i += 2) {
            String[] fields = alive.get(i + 1).toString().split(" ", 3);
            members.put(alive.get(i).toString(), new Member(Double.parseDouble(fields[1]), fields[2], beats));
        }
        members.values().removeIf(member -> member.weight() == 0 || beats - member.lastBeat() >= BEATS_TO_FORGET);
        share = shareAmong(members.values().stream());
        regionalShare = shareAmong(
                members.values().stream().filter(member -> member.region().equals(region)));
        count = members.size();
    }

    private double shareAmong(Stream<Member> nodes) {
        return weight / Math.max(weight, nodes.mapToDouble(Member::weight).sum());
    }

    double share(CounterSpec spec) {
        return spec.sharing().regional() ? regionalShare : share;
    }

    double share() {
        return share;
    }

    int count() {
        return count;
    }
}
