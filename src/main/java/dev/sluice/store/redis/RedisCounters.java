package dev.sluice.store.redis;

import static java.util.Objects.requireNonNull;

import dev.sluice.core.Charge;
import dev.sluice.core.CounterSpec;
import dev.sluice.core.Mode;
import dev.sluice.core.Verdict;
import dev.sluice.store.redis.client.RedisContext;
import dev.sluice.store.redis.client.SlotRouter;
import dev.sluice.store.shared.Participant;
import dev.sluice.store.shared.SharedCounters;
import io.vertx.redis.client.Command;
import io.vertx.redis.client.Request;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The counters in Redis, and nothing else: every future here fails with {@link StoreUnavailableException} when Redis does. */
public final class RedisCounters implements SharedCounters {
    private final Keys keys = new Keys();
    private final SlotRouter servers;
    private final ExpiryExtender expiries;

    public RedisCounters(RedisContext context, SlotRouter servers) {
        this.servers = servers;
        this.expiries = new ExpiryExtender(context, servers, keys);
    }

    @Override
    public List<Participant> parts(List<Charge> charges) {
        Map<Integer, Slot> slots = new LinkedHashMap<>(4);
        for (Charge charge : charges) {
            String key = keys.of(charge.spec(), charge.key());
            Slot slot = slots.computeIfAbsent(servers.slot(key), number -> new Slot());
            slot.charges.add(charge);
            slot.names.add(key);
        }
        List<Participant> parts = new ArrayList<>(slots.values());
        // Global counters go last, so that a client which its own limit refuses never takes from them at all.
        parts.sort(Comparator.comparing(part -> part.charges().get(0).key().isEmpty()));
        return parts;
    }

    @Override
    public CompletableFuture<RenewOperation.Grant> renew(Charge charge, RenewOperation.Report report) {
        return servers.submit(new RenewOperation(charge, keys.of(charge.spec(), charge.key()), report));
    }

    @Override
    public CompletableFuture<Void> reset(CounterSpec spec, String key) {
        String name = keys.of(spec, key);
        return servers.command(name, Request.cmd(Command.DEL).arg(name)).thenAccept(deleted -> {});
    }

    @Override
    public void configure(List<CounterSpec> specs) {
        keys.forget();
        expiries.follow(specs);
    }

    /** The counters of a decision that share a slot, which one step of the script decides together. */
    private final class Slot implements Participant {
        private final List<Charge> charges = new ArrayList<>(2);
        private final List<String> names = new ArrayList<>(2);
        private @Nullable DecideOperation decided;

        @Override
        public List<Charge> charges() {
            return charges;
        }

        @Override
        public CompletableFuture<Verdict> decide(Mode mode) {
            decided = new DecideOperation(charges, names, mode);
            return servers.submit(decided);
        }

        @Override
        public CompletableFuture<?> undo() {
            return servers.submit(requireNonNull(decided).undo());
        }
    }
}
