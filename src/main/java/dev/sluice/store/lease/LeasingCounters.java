package dev.sluice.store.lease;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Receipt;
import dev.sluice.engine.decision.Result;
import dev.sluice.rules.limit.CounterId;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Mode;
import dev.sluice.rules.limit.Sharing;
import dev.sluice.store.algorithm.Entry;
import dev.sluice.store.shared.Participant;
import dev.sluice.store.shared.SharedCounters;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** Shared counters that decide a charge from a lease where there is one, and ask the store about all the others. */
public final class LeasingCounters implements SharedCounters {
    private final SharedCounters exact;
    private final Leases leases;

    public LeasingCounters(SharedCounters exact, Leases leases) {
        this.exact = exact;
        this.leases = leases;
    }

    @Override
    public List<Participant> participants(List<Charge> charges, Mode mode) {
        if (!anyLeased(charges)) {
            return exact.participants(charges, mode);
        } else if (!mode.canRefuse()) {
            return exact.participants(charges, mode).stream()
                    .<Participant>map(Adjustment::new)
                    .toList();
        }
        List<Participant> participants = new ArrayList<>(2);
        List<Charge> others = new ArrayList<>(charges.size());
        for (Charge charge : charges) {
            Lease lease = leases.leaseFor(charge);
            if (lease == null) {
                others.add(charge);
            } else {
                participants.add(new LeaseParticipant(lease, charge, exact));
            }
        }
        if (!others.isEmpty()) {
            participants.addAll(exact.participants(others, mode));
        }
        return participants;
    }

    private static boolean anyLeased(List<Charge> charges) {
        for (int i = 0; i < charges.size(); i++) {
            if (charges.get(i).spec().sharing().sync() == Sharing.Sync.LEASE) {
                return true;
            }
        }
        return false;
    }

    @Override
    public CompletableFuture<Boolean> settle(Receipt receipt, long cost) {
        return adjust(List.of(receipt.charge()), () -> exact.settle(receipt, cost));
    }

    @Override
    public CompletableFuture<Long> backfill(Charge charge, List<Entry> entries, long id) {
        return exact.backfill(charge, entries, id);
    }

    /** Changes counters in the store, after this node's leases on them have reported what they spent. */
    private <T> CompletableFuture<T> adjust(List<Charge> charges, Supplier<CompletableFuture<T>> change) {
        return leases.report(charges)
                .thenCompose(reported -> change.get())
                .whenComplete((done, failure) -> charges.forEach(charge -> leases.reconsider(charge.counter())));
    }

    @Override
    public CompletableFuture<Void> reset(CounterSpec spec, CounterKey key) {
        return exact.reset(spec, key).whenComplete((done, failure) -> leases.reconsider(new CounterId(spec.id(), key)));
    }

    @Override
    public void configure(List<CounterSpec> specs) {
        exact.configure(specs);
    }

    /** A forced charge or a refund, which always goes to the store. */
    private final class Adjustment implements Participant {
        private final Participant inStore;

        Adjustment(Participant inStore) {
            this.inStore = inStore;
        }

        @Override
        public List<Charge> charges() {
            return inStore.charges();
        }

        @Override
        public CompletableFuture<Result> decide(Mode mode) {
            return adjust(charges(), () -> inStore.decide(mode));
        }

        @Override
        public CompletableFuture<?> rollBack(Result result) {
            return inStore.rollBack(result);
        }
    }
}
