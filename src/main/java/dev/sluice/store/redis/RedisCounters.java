package dev.sluice.store.redis;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Mode;
import dev.sluice.store.algorithm.Entry;
import dev.sluice.store.flood.FloodControl;
import dev.sluice.store.lease.Lender;
import dev.sluice.store.redis.client.ServerMemory;
import dev.sluice.store.shared.Participant;
import dev.sluice.store.shared.SharedCounters;
import dev.sluice.store.shared.StoreUnavailableException;
import dev.sluice.support.time.Clock;
import io.vertx.redis.client.Command;
import io.vertx.redis.client.Request;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** The counters in Redis. In an outage, every future here fails with {@link StoreUnavailableException}. */
final class RedisCounters implements SharedCounters, Lender {
    private final ClusterRouter router;
    private final RuleChanges ruleChanges;
    private final FloodControl floods;
    private final Keys keys;

    RedisCounters(ClusterRouter router, Keys keys, Clock clock) {
        this.keys = keys;
        this.floods = new FloodControl(clock);
        this.router = router;
        this.ruleChanges = new RuleChanges(router, keys, floods);
    }

    @Override
    public List<Participant> participants(List<Charge> charges, Mode mode) {
        if (charges.size() == 1) {
            return List.of(new Step(this, charges, List.of(keys.of(charges.get(0)))));
        }
        Map<Integer, Step> steps = new LinkedHashMap<>(4);
        for (Charge charge : charges) {
            String key = keys.of(charge);
            Step step = steps.computeIfAbsent(
                    router.hashSlot(key), number -> new Step(this, new ArrayList<>(), new ArrayList<>()));
            step.charges.add(charge);
            step.names.add(key);
        }
        List<Participant> participants = new ArrayList<>(steps.values());
        participants.sort(Participant.GLOBAL_LAST);
        return participants;
    }

    @Override
    public CompletableFuture<Boolean> settle(Charge receipt, long cost) {
        return router.submit(CounterOperation.settle(receipt, keys.of(receipt), cost));
    }

    @Override
    public CompletableFuture<Long> backfill(Charge charge, List<Entry> entries, long id) {
        return router.submit(CounterOperation.backfill(charge, keys.of(charge), entries, id));
    }

    @Override
    public CompletableFuture<Grant> renew(Charge charge, Report report) {
        return router.submit(CounterOperation.renew(charge, keys.of(charge), report));
    }

    @Override
    public CompletableFuture<Void> reset(CounterSpec spec, CounterKey key) {
        String name = keys.of(spec, key);
        return router.command(name, Request.cmd(Command.DEL).arg(name)).thenAccept(deleted -> {});
    }

    @Override
    public void configure(List<CounterSpec> specs) {
        ruleChanges.follow(specs);
        floods.follow(specs);
    }

    /** The counters of a decision that share a hash slot, which one step of the script decides together. */
    private record Step(RedisCounters counters, List<Charge> charges, List<String> names) implements Participant {
        @Override
        public CompletableFuture<Decision> decide(Mode mode) {
            ServerMemory memory = counters.router.memoryOf(names.get(0));
            return counters.router.submit(new DecideOperation(charges, names, mode, memory, counters.floods));
        }

        @Override
        public CompletableFuture<?> rollBack(Decision result) {
            return counters.cancel(result);
        }
    }
}
