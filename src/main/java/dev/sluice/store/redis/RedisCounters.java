package dev.sluice.store.redis;

import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Mode;
import dev.sluice.store.algorithm.Entry;
import dev.sluice.store.flood.FloodControl;
import dev.sluice.store.lease.Lender;
import dev.sluice.store.redis.DecideOperation.Room;
import dev.sluice.store.redis.client.ClusterRouter;
import dev.sluice.store.redis.client.RedisContext;
import dev.sluice.store.redis.client.ServerMemory;
import dev.sluice.store.shared.Participant;
import dev.sluice.store.shared.SharedCounters;
import dev.sluice.store.shared.SplitRequiredException;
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
    private final ClusterRouter<Operation<?>> router;
    private final RuleChanges ruleChanges;
    private final FloodControl floods;
    private final Keys keys;

    RedisCounters(RedisContext context, ClusterRouter<Operation<?>> router, Keys keys, Clock clock) {
        this.keys = keys;
        this.floods = new FloodControl(clock);
        this.router = router;
        this.ruleChanges = new RuleChanges(context, router, keys);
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
        return sendWithMarker(new SettleOperation(receipt, keys.of(receipt), cost));
    }

    @Override
    public CompletableFuture<Long> backfill(Charge charge, List<Entry> entries, long id) {
        return sendWithMarker(new BackfillOperation(charge, keys.of(charge), entries, id));
    }

    /**
     * Sends an operation that uses a counter and its marker. Redis may refuse that pair while their hash slot migrates,
     * and it cannot be split, so this is treated as an outage.
     */
    private <T> CompletableFuture<T> sendWithMarker(Operation<T> operation) {
        return operation
                .sendTo(router)
                .exceptionallyCompose(failure -> failedFuture(
                        failure instanceof SplitRequiredException ? new StoreUnavailableException() : failure));
    }

    @Override
    public CompletableFuture<Grant> renew(Charge charge, Report report) {
        return new RenewOperation(charge, keys.of(charge), report).sendTo(router);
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
            return counters.decide(charges, names, mode);
        }

        @Override
        public CompletableFuture<?> rollBack(Decision result) {
            return counters.cancel(result);
        }
    }

    private CompletableFuture<Decision> decide(List<Charge> charges, List<String> names, Mode mode) {
        ServerMemory memory = router.memoryOf(names.get(0));
        DecideOperation decision = new DecideOperation(charges, names, mode, room(charges, memory));
        CompletableFuture<Decision> sent =
                decision.held && charges.size() == 1 ? sendWithMarker(decision) : decision.sendTo(router);
        return sent.thenApply(result -> {
            if (decision.held && result.allowed()) {
                charges.stream().filter(RedisCounters::isPermit).forEach(decision.created()::add);
            }
            for (Charge charge : decision.created()) {
                floods.onCreated(charge);
                memory.add(FloodControl.COUNTER_BYTES);
            }
            Decision.Shortage shortage = result.shortage();
            return shortage == null ? result : floods.refusal(shortage.spec());
        });
    }

    /**
     * Decides what a decision may add to Redis's memory. Growth is stopped only beyond {@code maxmemory}, which Redis
     * itself does not enforce on this script, or earlier if the decision needs a permit's marker.
     */
    private Room room(List<Charge> charges, ServerMemory memory) {
        long used = memory.usedBytes();
        long max = memory.maxBytes();
        if (!FloodControl.isShort(used, max) || charges.stream().allMatch(charge -> mayCreate(charge, used, max))) {
            return Room.ANYTHING;
        }
        return (used < max && !Charge.any(charges, RedisCounters::isPermit))
                        || floods.mayGrow(charges.get(0), used, max)
                ? Room.NO_NEW_COUNTERS
                : Room.NO_GROWTH;
    }

    /**
     * Whether the charge has a permit, whose marker takes as much memory as a counter. Slots are excluded because their
     * limit already bounds their number.
     */
    private static boolean isPermit(Charge charge) {
        return charge.holdId() != 0 && !charge.isSlot();
    }

    private boolean mayCreate(Charge charge, long used, long max) {
        return !charge.spec().shadow() && floods.mayCreate(charge, used, max);
    }
}
