package dev.sluice.store.redis;

import dev.sluice.cli.Report;
import dev.sluice.core.Charge;
import dev.sluice.core.CounterKey;
import dev.sluice.core.CounterSpec;
import dev.sluice.core.Mode;
import dev.sluice.core.Receipt;
import dev.sluice.core.Result;
import dev.sluice.store.lease.Lender;
import dev.sluice.store.redis.client.RedisContext;
import dev.sluice.store.redis.client.SlotRouter;
import dev.sluice.store.shared.Participant;
import dev.sluice.store.shared.SharedCounters;
import dev.sluice.util.Futures;
import io.vertx.redis.client.Command;
import io.vertx.redis.client.Request;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** The counters in Redis. In an outage, every future here fails with {@link StoreUnavailableException}. */
final class RedisCounters implements SharedCounters, Lender {
    private final Keys keys = new Keys();
    private final SlotRouter<Operation<?>> router;
    private final ExpiryExtender expiries;

    RedisCounters(RedisContext context, SlotRouter<Operation<?>> router) {
        this.router = router;
        this.expiries = new ExpiryExtender(context, router, keys);
    }

    @Override
    public List<Participant> participants(List<Charge> charges, Mode mode) {
        if (charges.size() == 1) {
            return List.of(new Slot(charges, List.of(keyOf(charges.get(0)))));
        }
        Map<Integer, Slot> slots = new LinkedHashMap<>(4);
        for (Charge charge : charges) {
            String key = keyOf(charge);
            Slot slot =
                    slots.computeIfAbsent(router.slot(key), number -> new Slot(new ArrayList<>(), new ArrayList<>()));
            slot.charges.add(charge);
            slot.names.add(key);
        }
        List<Participant> participants = new ArrayList<>(slots.values());
        // Global counters go last, so that a client which its own limit refuses never takes from them at all.
        participants.sort(
                Comparator.comparing(slot -> slot.charges().get(0).key().equals(CounterKey.GLOBAL)));
        return participants;
    }

    private String keyOf(Charge charge) {
        return keys.of(charge.spec(), charge.key());
    }

    @Override
    public CompletableFuture<Boolean> settle(Receipt receipt, long cost) {
        return new SettleOperation(receipt, keyOf(receipt.charge()), cost).sendTo(router);
    }

    @Override
    public CompletableFuture<Grant> renew(Charge charge, Report report) {
        return new RenewOperation(charge, keyOf(charge), report).sendTo(router);
    }

    @Override
    public CompletableFuture<Void> reset(CounterSpec spec, CounterKey key) {
        String name = keys.of(spec, key);
        return router.command(name, Request.cmd(Command.DEL).arg(name)).thenAccept(deleted -> {});
    }

    @Override
    public void configure(List<CounterSpec> specs) {
        keys.forget();
        expiries.follow(specs);
    }

    /** The counters of a decision that share a slot, which one step of the script decides together. */
    private final class Slot implements Participant {
        private final List<Charge> charges;
        private final List<String> names;

        Slot(List<Charge> charges, List<String> names) {
            this.charges = charges;
            this.names = names;
        }

        @Override
        public List<Charge> charges() {
            return charges;
        }

        @Override
        public CompletableFuture<Result> decide(Mode mode) {
            return new DecideOperation(charges, names, mode).sendTo(router);
        }

        @Override
        public CompletableFuture<?> rollBack(Result result) {
            return Futures.all(result.receipts().stream().map(receipt -> settle(receipt, 0)));
        }
    }
}
