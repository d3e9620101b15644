package dev.sluice.store.redis;

import static java.util.Objects.requireNonNull;

import dev.sluice.core.Charge;
import dev.sluice.core.Family;
import dev.sluice.core.Mode;
import dev.sluice.core.Verdict;
import io.vertx.redis.client.Command;
import io.vertx.redis.client.Request;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The counters in Redis, and nothing else: every future here fails with {@link Away} when Redis does. */
final class RedisCounters implements Counters {
    private final Keys keys = new Keys();
    private final Servers servers;
    private final Expiries expiries;

    RedisCounters(Site site, Servers servers) {
        this.servers = servers;
        this.expiries = new Expiries(site, servers, keys);
    }

    @Override
    public List<Part> parts(List<Charge> charges) {
        Map<Integer, Slot> slots = new LinkedHashMap<>(4);
        for (Charge charge : charges) {
            String key = keys.of(charge.family(), charge.key());
            Slot slot = slots.computeIfAbsent(servers.slot(key), number -> new Slot());
            slot.charges.add(charge);
            slot.names.add(key);
        }
        List<Part> parts = new ArrayList<>(slots.values());
        // Global counters go last, so that a client which its own limit refuses never takes from them at all.
        parts.sort(Comparator.comparing(part -> part.charges().get(0).key().isEmpty()));
        return parts;
    }

    @Override
    public CompletableFuture<Renew.Grant> renew(Charge charge, Renew.Report report) {
        return servers.submit(new Renew(charge, keys.of(charge.family(), charge.key()), report));
    }

    @Override
    public CompletableFuture<Void> reset(Family family, String key) {
        String name = keys.of(family, key);
        return servers.command(name, Request.cmd(Command.DEL).arg(name)).thenAccept(deleted -> {});
    }

    @Override
    public void configure(List<Family> families) {
        keys.forget();
        expiries.follow(families);
    }

    /** The counters of a decision that share a slot, which one step of the script decides together. */
    private final class Slot implements Part {
        private final List<Charge> charges = new ArrayList<>(2);
        private final List<String> names = new ArrayList<>(2);
        private @Nullable Decide decided;

        @Override
        public List<Charge> charges() {
            return charges;
        }

        @Override
        public CompletableFuture<Verdict> decide(Mode mode) {
            decided = new Decide(charges, names, mode);
            return servers.submit(decided);
        }

        @Override
        public CompletableFuture<?> undo() {
            return servers.submit(requireNonNull(decided).undo());
        }
    }
}
