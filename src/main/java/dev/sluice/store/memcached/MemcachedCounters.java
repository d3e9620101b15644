package dev.sluice.store.memcached;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Plan;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Mode;
import dev.sluice.store.algorithm.Entry;
import dev.sluice.store.shared.Participant;
import dev.sluice.store.shared.SharedCounters;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;

/** The counters in Memcached. A key is {@code sluice:1:<identity>:<rule>}, where both parts are hashes. */
record MemcachedCounters(ServerChoice servers, String prefix) implements SharedCounters {

    private static final Plan.Part<CounterKey> RULE_HASH =
            new Plan.Part<>(plan -> CounterKey.of(plan.spec().id()));

    String key(CounterSpec spec, CounterKey key) {
        return prefix + key + ":" + CounterKey.of(spec.id());
    }

    private String key(Charge charge) {
        return prefix + charge.key() + ":" + RULE_HASH.of(charge.plan());
    }

    private <T> CompletableFuture<T> submit(ItemOperation<T> operation) {
        return servers.of(operation.charges.get(0).key()).rounds.submit(operation);
    }

    @Override
    public List<Participant> participants(List<Charge> charges, Mode mode) {
        if (charges.size() == 1 || servers.all().size() == 1) {
            return List.of(new OnOneServer(this, charges));
        }
        return charges.stream().collect(Collectors.groupingBy(charge -> servers.of(charge.key()))).values().stream()
                .<Participant>map(together -> new OnOneServer(this, together))
                .sorted(Participant.GLOBAL_LAST)
                .toList();
    }

    @Override
    public CompletableFuture<Boolean> settle(Charge receipt, long cost) {
        return submit(new CounterUpdate<>(receipt, key(receipt), item -> item.settle(receipt, cost)));
    }

    @Override
    public CompletableFuture<Long> backfill(Charge charge, List<Entry> ages, long id) {
        return submit(new CounterUpdate<>(charge, key(charge), item -> {
            if (item.noteBackfill(id)) {
                List<Entry> entries = ages.stream()
                        .map(age -> new Entry(item.nowMicros - age.micros(), age.cost()))
                        .toList();
                item.set(item.state.backfill(charge, entries, item.nowMicros));
            }
            return item.nowMicros;
        }));
    }

    @Override
    public CompletableFuture<Void> reset(CounterSpec spec, CounterKey key) {
        return servers.of(key).call(MemcachedRequest.delete(key(spec, key))).thenAccept(deleted -> {});
    }

    @Override
    public void configure(List<CounterSpec> specs) { // An item's expiry follows an edit when a request next reads it.
    }

    private record OnOneServer(MemcachedCounters counters, List<Charge> charges) implements Participant {
        @Override
        public CompletableFuture<Decision> decide(Mode mode) {
            List<String> keys = new ArrayList<>(charges.size());
            charges.forEach(charge -> keys.add(counters.key(charge)));
            return counters.submit(new JointDecision(charges, keys, mode, counters));
        }

        @Override
        public CompletableFuture<?> rollBack(Decision result) {
            return counters.cancel(result);
        }
    }
}
