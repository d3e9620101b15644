package dev.sluice.store.lease;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.engine.decision.Charge;
import dev.sluice.rules.limit.CounterId;
import dev.sluice.rules.limit.Sharing;
import dev.sluice.support.tasks.Futures;
import dev.sluice.support.time.Clock;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * This node's leases. Only a counter that is busy and whose limits are large gets one; the rest ask the store each time.
 */
public final class Leases {
    /** Each lease costs a timer and calls to the store, so the store decides any further counters directly. */
    private static final int MAX_COUNTERS = 10_000;

    /** The size of the table that finds busy counters. A collision only delays a lease. */
    private static final int SIGHTINGS = 1 << 12;

    /**
     * The requests per period that make a counter busy. A lease costs at least two calls, one to borrow and one to
     * return, so it saves calls only from the third request on.
     */
    private static final int BUSY = 3;

    /** A batch for one period must hold at least two requests, or it would save no call. */
    private static final long MIN_REQUESTS_PER_WINDOW = 2L * LeaseSizer.PERIODS_PER_WINDOW;

    /** How often a counter without a lease has been asked for in one period. */
    private record Sighting(int hash, long untilMicros, int count) {}

    private final Map<CounterId, List<Lease>> leases = new ConcurrentHashMap<>();
    private final AtomicReferenceArray<@Nullable Sighting> sightings = new AtomicReferenceArray<>(SIGHTINGS);
    private final LongAdder renewals = new LongAdder();
    private final LongAdder spent = new LongAdder();
    private final Lender lender;
    private final Clock clock;
    private final double weight;
    private volatile boolean closed;

    public Leases(Lender lender, Clock clock, double weight) {
        this.lender = lender;
        this.clock = clock;
        this.weight = weight;
    }

    /** The lease that decides this charge, or null if the store is to decide it. */
    @Nullable
    Lease leaseFor(Charge charge) {
        if (charge.spec().sharing().sync() != Sharing.Sync.LEASE
                || charge.cost() == 0
                || charge.holdId() != 0
                || charge.required() != charge.cost()
                || LeaseSizer.smallestCount(charge.limits()) < MIN_REQUESTS_PER_WINDOW * charge.cost()) {
            return null;
        }
        CounterId counter = charge.counter();
        Lease lease = find(leases.getOrDefault(counter, List.of()), charge);
        if (lease == null && !closed && isBusy(counter, charge) && leases.size() < MAX_COUNTERS) {

            lease = open(counter, charge);
        }
        return lease;
    }

    /**
     * Finds the lease for this charge's rule and limits. Tokens are not valid under a different list of limits, or
     * after an edit has changed how much history the rule keeps.
     */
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
                    closeWhenIdle(counter, fresh);
                    return Stream.concat(siblings.stream(), Stream.of(fresh)).toList();
                }),
                charge);
    }

    private void closeWhenIdle(CounterId counter, Lease lease) {
        clock.schedule(lease.microsUntilIdleCheck(), () -> {
            if (!lease.closeIfIdle()) {
                closeWhenIdle(counter, lease);
                return;
            }
            leases.computeIfPresent(
                    counter,
                    (same, old) -> old.size() == 1
                            ? null
                            : old.stream().filter(other -> other != lease).toList());
        });
    }

    CompletableFuture<Lender.Grant> renew(Charge charge, Lender.Report report) {
        renewals.increment();
        return lender.renew(charge, report);
    }

    void noteSpent(long tokens) {
        spent.add(tokens);
    }

    public CompletableFuture<Void> close() {
        closed = true;
        return Futures.all(leases.values().stream().flatMap(List::stream).map(Lease::close));
    }

    /** Returns the counter's leases, of which it has one for each list of limits. */
    Stream<Lease> of(CounterId counter) {
        return leases.getOrDefault(counter, List.of()).stream();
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
