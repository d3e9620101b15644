package dev.sluice.store.lease;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.ChargeLists;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Stamp;
import dev.sluice.rules.limit.CounterId;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Mode;
import dev.sluice.rules.limit.Sharing;
import dev.sluice.store.algorithm.Entry;
import dev.sluice.store.shared.Participant;
import dev.sluice.store.shared.SharedCounters;
import dev.sluice.support.tasks.Futures;
import dev.sluice.support.time.Micros;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/** Shared counters that decide a charge from a lease where there is one, and ask the store about all the others. */
public record LeasingCounters(SharedCounters exact, Leases leases) implements SharedCounters {
    @Override
    public List<Participant> participants(List<Charge> charges, Mode mode) {
        if (!ChargeLists.any(charges, LeasingCounters::isLeased)) {
            return exact.participants(charges, mode);
        } else if (!mode.canRefuse()) {
            return exact.participants(charges, mode).stream()
                    .<Participant>map(inStore -> new Adjustment(inStore, leases))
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

    private static boolean isLeased(Charge charge) {
        return charge.spec().sharing().sync() == Sharing.Sync.LEASE;
    }

    @Override
    public CompletableFuture<Boolean> settle(Charge receipt, long cost) {
        Stamp stamp = receipt.stamp();
        if (!isLeased(receipt) || stamp == null) {
            return exact.settle(receipt, cost);
        }
        CounterId counter = receipt.counter();
        boolean returnsLeased = cost < receipt.cost() && stamp.fromMicros() < stamp.untilMicros();
        if (returnsLeased && leases.of(counter).anyMatch(lease -> lease.takeBack(receipt, receipt.cost() - cost))) {
            return completedFuture(true);
        }
        // A refund removes the oldest entry that could be its own. That may belong to another request, leased or not,
        // whose refund then needs a later entry. So the search has no upper time bound.
        Charge sought = cost < receipt.cost()
                ? receipt.answered(
                        receipt.readings(), new Stamp(stamp.fromMicros(), stamp.fromMicros() + Micros.CENTURY, false))
                : receipt;
        CompletableFuture<Void> flushed =
                returnsLeased ? Futures.all(leases.of(counter).map(Lease::flush)) : completedFuture(null);
        return flushed.thenCompose(reported -> exact.settle(sought, cost))
                .whenComplete((done, failure) -> leases.of(counter).forEach(Lease::reconsider));
    }

    @Override
    public CompletableFuture<Long> backfill(Charge charge, List<Entry> entries, long id) {
        return exact.backfill(charge, entries, id);
    }

    @Override
    public CompletableFuture<Void> reset(CounterSpec spec, CounterKey key) {
        return exact.reset(spec, key)
                .whenComplete((done, failure) ->
                        leases.of(new CounterId(spec.id(), key)).forEach(Lease::reconsider));
    }

    @Override
    public void configure(List<CounterSpec> specs) {
        exact.configure(specs);
    }

    /** A forced charge or a refund, which always goes to the store. */
    private record Adjustment(Participant inStore, Leases leases) implements Participant {
        @Override
        public List<Charge> charges() {
            return inStore.charges();
        }

        /** Changes the counters after this node's leases on them have reported what they spent. */
        @Override
        public CompletableFuture<Decision> decide(Mode mode) {
            return Futures.all(affected().map(Lease::report))
                    .thenCompose(reported -> inStore.decide(mode))
                    .whenComplete((done, failure) -> affected().forEach(Lease::reconsider));
        }

        private Stream<Lease> affected() {
            return charges().stream().map(Charge::counter).flatMap(leases::of);
        }

        @Override
        public CompletableFuture<?> rollBack(Decision result) {
            return inStore.rollBack(result);
        }
    }
}
