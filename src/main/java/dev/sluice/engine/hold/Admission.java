package dev.sluice.engine.hold;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.engine.decision.Result;
import dev.sluice.engine.decision.Store;
import dev.sluice.rules.Metering;
import dev.sluice.rules.limit.Mode;
import dev.sluice.support.tasks.Futures;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.time.Clock;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The open charges of a request that this process serves or forwards. It keeps the slots until {@link #release}. */
public final class Admission {
    private static final ThrottledLog LOG = new ThrottledLog(Admission.class);

    /** A slot is renewed three times in each timeout, so that one failed renewal does not lose it. */
    private static final int RENEWALS = 3;

    private final List<OpenCharge> slots = new ArrayList<>(0);
    private final List<OpenCharge> others = new ArrayList<>(0);
    private final Permits permits;
    private final Store store;
    private final Clock clock;
    private final long timeoutMicros;
    private Clock.@Nullable Timer renewal;

    Admission(List<OpenCharge> charges, Permits permits, Store store, Clock clock) {
        this.permits = permits;
        this.store = store;
        this.clock = clock;
        long shortest = Long.MAX_VALUE;
        for (OpenCharge open : charges) {
            if (open.rule().metering().inFlight()) {
                slots.add(open);
                shortest = Math.min(shortest, open.rule().spec().retentionMicros());
            } else if (open.rule().metering().settlesLater()) {
                others.add(open);
            }
        }
        this.timeoutMicros = slots.isEmpty() ? 0 : shortest;
        scheduleRenewal();
    }

    /** The shortest timeout of the request's slots, or 0 if it has none. */
    public long timeoutMicros() {
        return timeoutMicros;
    }

    /** Settles the charges that this much knowledge of the response decides. Only a rule with {@code cost: reported} takes the cost. */
    public CompletableFuture<Void> report(@Nullable Integer status, @Nullable Long cost) {
        List<OpenCharge> decided = new ArrayList<>(0);
        synchronized (this) {
            others.removeIf(open -> isDecided(open.rule().metering(), status, cost) && decided.add(open));
        }
        if (decided.isEmpty()) {
            return completedFuture(null);
        }
        CompletableFuture<Void> done =
                Futures.all(decided.stream().map(open -> permits.correct(open, open.finalCost(cost, status))));
        LOG.watch(done, "A charge could not be settled");
        return done;
    }

    private static boolean isDecided(Metering metering, @Nullable Integer status, @Nullable Long cost) {
        return metering.forgives(status) || (metering.reported() && cost != null);
    }

    /** Gives the slots back. A second call does nothing. */
    public CompletableFuture<Void> release() {
        List<OpenCharge> held;
        synchronized (this) {
            held = List.copyOf(slots);
            slots.clear();
            if (renewal != null) {
                renewal.cancel();
            }
        }
        if (held.isEmpty()) {
            return completedFuture(null);
        }
        CompletableFuture<Void> done = Futures.all(held.stream().map(slot -> permits.correct(slot, 0)));
        LOG.watch(done, "A slot could not be released");
        return done;
    }

    private synchronized void scheduleRenewal() {
        if (!slots.isEmpty()) {
            renewal = clock.schedule(timeoutMicros / RENEWALS, this::renew);
        }
    }

    /** Takes a new slot before it gives back the old one, so that nobody can slip in between. */
    private void renew() {
        List<OpenCharge> held;
        synchronized (this) {
            held = List.copyOf(slots);
        }
        CompletableFuture<Void> renewed = Futures.all(held.stream()
                .map(old -> store.decide(List.of(old.receipt().charge()), Mode.FORCE)
                        .thenCompose(result -> replace(old, result))));
        LOG.watch(renewed.whenComplete((done, failure) -> scheduleRenewal()), "A slot could not be renewed");
    }

    private CompletableFuture<Boolean> replace(OpenCharge old, Result result) {
        if (result.failed() || result.receipts().get(0).stamp() == null) {
            return completedFuture(false);
        }
        OpenCharge fresh = new OpenCharge(old.rule(), result.receipts().get(0), true);
        boolean stillHeld;
        synchronized (this) {
            stillHeld = slots.remove(old) && slots.add(fresh);
        }
        return permits.correct(stillHeld ? old : fresh, 0);
    }
}
