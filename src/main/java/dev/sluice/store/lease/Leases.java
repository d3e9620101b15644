package dev.sluice.store.lease;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.core.Charge;
import dev.sluice.core.Clock;
import dev.sluice.core.CounterId;
import dev.sluice.core.Sharing;
import dev.sluice.store.redis.RenewOperation;
import dev.sluice.store.shared.Participant;
import dev.sluice.store.shared.SharedCounters;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * This node's leases. Only a counter that is busy and whose limits are large gets one; the rest ask Redis each time.
 */
public final class Leases {
    private static final int MAX_COUNTERS = 10_000;
    private static final int MAX_KEY_LENGTH = 512;
    private static final int SIGHTINGS = 1 << 12;
    private static final int BUSY = 3;

    /** How often a counter without a lease has been asked for in one period. */
    private record Sighting(int hash, long untilMicros, int count) {}

    private final Map<CounterId, List<Lease>> leases = new ConcurrentHashMap<>();
    private final AtomicReferenceArray<@Nullable Sighting> sightings = new AtomicReferenceArray<>(SIGHTINGS);
    private final LongAdder renewals = new LongAdder();
    private final LongAdder spent = new LongAdder();
    private final SharedCounters counters;
    private final Clock clock;
    private final double weight;
    private volatile boolean closed;

    public Leases(SharedCounters counters, Clock clock, double weight) {
        this.counters = counters;
        this.clock = clock;
        this.weight = weight;
    }

    /** The part that decides this charge from a lease, or null if Redis is to decide it. */
    @Nullable
    public Participant part(Charge charge) {
        if (charge.spec().sharing().sync() != Sharing.Sync.LEASE
                || charge.cost() == 0
                || LeaseSizer.smallestCount(charge.limits()) < 2L * LeaseSizer.PERIODS_PER_WINDOW * charge.cost()) {
            return null;
        }
        CounterId counter = charge.counter();
        Lease lease = find(leases.getOrDefault(counter, List.of()), charge);
        if (lease == null
                && !closed
                && counter.key().length() <= MAX_KEY_LENGTH
                && isBusy(counter, charge)
                && leases.size() < MAX_COUNTERS) {
            lease = open(counter, charge);
        }
        return lease == null ? null : new LeaseParticipant(lease, charge, counters);
    }

    /** Tokens lent under one list of limits, or before an edit changed the rule's memory, are no good under another. */
    private static @Nullable Lease find(List<Lease> ofCounter, Charge charge) {
        for (Lease lease : ofCounter) {
            if (lease.serves(charge)) {
                return lease;
            }
        }
        return null;
    }

    private boolean isBusy(CounterId counter, Charge charge) {
        int hash = counter.hashCode();
        long nowMicros = clock.nowMicros();
        Sighting last = sightings.get(hash & (SIGHTINGS - 1));
        Sighting now = last != null && last.hash() == hash && nowMicros < last.untilMicros()
                ? new Sighting(hash, last.untilMicros(), last.count() + 1)
                : new Sighting(hash, nowMicros + LeaseSizer.periodMicros(charge.limits()), 1);
        sightings.set(hash & (SIGHTINGS - 1), now);
        return now.count() >= BUSY;
    }

    private @Nullable Lease open(CounterId counter, Charge charge) {
        return find(
                leases.compute(counter, (same, old) -> {
                    List<Lease> siblings = requireNonNullElse(old, List.of());
                    if (find(siblings, charge) != null) {
                        return siblings;
                    }
                    Lease fresh = new Lease(charge, this, clock, weight, siblings.isEmpty() ? null : siblings.get(0));
                    tend(counter, fresh);
                    return Stream.concat(siblings.stream(), Stream.of(fresh)).toList();
                }),
                charge);
    }

    private void tend(CounterId counter, Lease lease) {
        clock.schedule(lease.microsUntilTending(), () -> {
            if (!lease.tend()) {
                tend(counter, lease);
                return;
            }
            leases.computeIfPresent(
                    counter,
                    (same, old) -> old.size() == 1
                            ? null
                            : old.stream().filter(other -> other != lease).toList());
        });
    }

    CompletableFuture<RenewOperation.Grant> renew(Charge readings, RenewOperation.Report report) {
        renewals.increment();
        return counters.renew(readings, report);
    }

    void noteSpent(long tokens) {
        spent.add(tokens);
    }

    /** Completes once Redis has been told what was spent from these counters' leases, and has the rest back. */
    public CompletableFuture<Void> report(List<Charge> charges) {
        return all(charges.stream().flatMap(charge -> of(charge.counter())), Lease::report);
    }

    public void reconsider(CounterId counter) {
        of(counter).forEach(Lease::reconsider);
    }

    public CompletableFuture<Void> close() {
        closed = true;
        return all(leases.values().stream().flatMap(List::stream), Lease::close);
    }

    private Stream<Lease> of(CounterId counter) {
        return leases.getOrDefault(counter, List.of()).stream();
    }

    private static CompletableFuture<Void> all(Stream<Lease> some, Function<Lease, CompletableFuture<Void>> action) {
        return CompletableFuture.allOf(some.map(action).toArray(CompletableFuture<?>[]::new));
    }

    /** The counters that have a lease. */
    public int count() {
        return leases.size();
    }

    public long heldTokens() {
        return leases.values().stream()
                .flatMap(List::stream)
                .mapToLong(Lease::held)
                .sum();
    }

    public long spentTokens() {
        return spent.sum();
    }

    public long renewals() {
        return renewals.sum();
    }
}
