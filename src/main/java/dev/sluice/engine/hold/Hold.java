package dev.sluice.engine.hold;

import static java.util.Objects.requireNonNullElseGet;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.rules.Metering;
import dev.sluice.rules.Response;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.Mode;
import dev.sluice.support.tasks.Futures;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.time.Clock;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The charges of one admitted request, from its admission until it ends. The proxy, the filter and the library keep one
 * for each request. A permit from {@code /v1/check} is the same list of charges, encoded as text.
 */
public final class Hold {
    private static final ThrottledLog LOG = new ThrottledLog(Hold.class);

    /** A slot is renewed three times in each timeout, so that one failed renewal does not lose it. */
    private static final int RENEWALS = 3;

    /**
     * A charge that has not been settled.
     *
     * @param fixedCost whether the rule set the cost, so that a reported one does not replace it
     */
    record Open(Charge receipt, boolean fixedCost) {
        static Open of(Charge receipt) {
            return new Open(receipt, receipt.rule().fixesCost(receipt.request()));
        }

        Metering metering() {
            return receipt.rule().metering();
        }

        boolean isSlot() {
            return receipt.isSlot();
        }

        /** Whether this is a slot that a store keeps, and which therefore times out unless it is renewed. */
        boolean isStoredSlot() {
            return isSlot() && !receipt.isAuto();
        }

        /** Returns the charge's final cost once its request has ended. An argument is null if it is unknown. */
        long finalCost(@Nullable Long reported, @Nullable Response response) {
            if (isSlot() || metering().forgives(response)) {
                return 0;
            }
            return reported == null || fixedCost ? receipt.cost() : reported;
        }

        boolean changes(@Nullable Long reported, @Nullable Response response) {
            return finalCost(reported, response) != receipt.cost();
        }
    }

    private final List<Open> open;
    private final Holds holds;
    private Clock.@Nullable Timer renewal;

    /**
     * The reference by which timers and {@link Holds} reach a hold that has slots. It is weak, so that a leaked hold
     * stops being renewed and its slots time out.
     */
    private @Nullable WeakReference<Hold> handle;

    /** The slot timeout that applied when the next renewal was scheduled. */
    private long pacedByMicros;

    Hold(List<Open> charges, Holds holds) {
        this.open = new ArrayList<>(charges);
        this.holds = holds;
    }

    /** The shortest timeout of the request's slots under the rules in force, or 0 if it has none. */
    public synchronized long timeoutMicros() {
        return open.stream()
                .filter(Open::isSlot)
                .mapToLong(
                        slot -> holds.inForce(slot.receipt()).rule().metering().slotMicros())
                .min()
                .orElse(0);
    }

    /**
     * Settles the charges whose final cost follows from this response or cost, either of which may be unknown. The cost
     * applies only to rules with {@code cost: reported} or {@code cost: tokens}. A response also gives back an
     * automatic slot, because the length of a stream or a download says nothing about the backend's load.
     */
    public CompletableFuture<Void> report(@Nullable Response response, @Nullable Long cost) {
        Predicate<Open> known = charge -> charge.metering().forgives(response)
                || (response != null && charge.receipt().isAuto())
                || (charge.metering().reported() && !charge.metering().isMoney() && cost != null);
        return settle(known, receipt -> cost, response);
    }

    /** Settles the charges of the rules that count tokens or their price, each at what the function gives for it. */
    public CompletableFuture<Void> reportUsage(Function<Charge, @Nullable Long> costs) {
        return settle(charge -> charge.metering().tokens(), costs, null);
    }

    /** Gives the slots back. A second call does nothing. */
    public CompletableFuture<Void> release() {
        return settle(Open::isSlot, receipt -> null, null);
    }

    /** Gives back only the automatic slots. Without a response, the request does not count in what they measure. */
    public void releaseAuto(@Nullable Response response) {
        Predicate<Open> automatic = charge -> charge.receipt().isAuto();
        var unused = response == null ? cancel(automatic) : settle(automatic, receipt -> null, response);
    }

    /** Adds the automatic slots that the request has taken again. */
    public synchronized void add(Decision retaken) {
        for (Charge receipt : retaken.charged()) {
            open.add(Open.of(receipt));
            holds.onTaken(receipt);
        }
    }

    /** Takes back every charge that is still open. */
    public CompletableFuture<Void> cancel() {
        return cancel(charge -> true);
    }

    private CompletableFuture<Void> cancel(Predicate<Open> which) {
        CompletableFuture<Void> done =
                Futures.all(take(which).stream().map(charge -> holds.correct(charge.receipt(), 0)));
        LOG.watch(done, "A charge could not be cancelled");
        return done;
    }

    /** Whether a rule with {@code cost: reported} is still waiting for the cost. */
    public synchronized boolean awaitsCost() {
        return open.stream()
                .anyMatch(charge ->
                        charge.metering().reported() && !charge.metering().tokens() && !charge.fixedCost());
    }

    /** Settles every open charge. The cost replaces the charged amount, except under rules that set a fixed cost. */
    public CompletableFuture<Void> settle(@Nullable Long cost, @Nullable Integer status) {
        return settle(charge -> true, receipt -> cost, Response.of(status));
    }

    private CompletableFuture<Void> settle(
            Predicate<Open> which, Function<Charge, @Nullable Long> costs, @Nullable Response response) {
        List<CompletableFuture<Boolean>> corrections = new ArrayList<>();
        for (Open charge : take(which)) {
            Long cost = costs.apply(charge.receipt());
            if (charge.receipt().isAuto()) {
                holds.endAuto(charge.receipt(), response);
            } else if (charge.changes(cost, response)) {
                corrections.add(holds.correct(charge.receipt(), charge.finalCost(cost, response)));
            }
        }
        if (corrections.isEmpty()) {
            return completedFuture(null);
        }
        CompletableFuture<Void> done = Futures.all(corrections.stream());
        LOG.watch(done, "A charge could not be settled");
        return done;
    }

    private synchronized List<Open> take(Predicate<Open> which) {
        List<Open> taken = new ArrayList<>();
        for (int i = 0; i < open.size(); ) {
            if (which.test(open.get(i))) {
                taken.add(open.remove(i));
            } else {
                i++;
            }
        }
        if (renewal != null && open.stream().noneMatch(Open::isStoredSlot)) {
            renewal.cancel();
            holds.withSlots.remove(handle);
        }
        return taken;
    }

    synchronized List<Open> slots() {
        return open.stream().filter(Open::isStoredSlot).toList();
    }

    /** Schedules the next renewal, if there are slots. */
    synchronized void keepSlots() {
        pacedByMicros = open.stream().anyMatch(Open::isStoredSlot) ? timeoutMicros() : 0;
        if (pacedByMicros > 0 && !holds.closed) {
            if (renewal != null) {
                renewal.cancel();
            }
            handle = requireNonNullElseGet(handle, () -> new WeakReference<>(this));
            renewal = holds.scheduleRenewal(handle, pacedByMicros / RENEWALS);
        }
    }

    synchronized boolean hasAnotherTimeout() {
        return pacedByMicros != timeoutMicros();
    }

    /**
     * Renews the slots. It takes each new slot before releasing the old one, so that no other request can take its
     * place.
     */
    void renew() {
        CompletableFuture<Void> renewed = Futures.all(slots().stream()
                .map(old -> holds.store
                        .decideAlone(renewalOf(old.receipt()), Mode.FORCE)
                        .thenCompose(decision -> replace(old, decision.charged()))));
        LOG.watch(renewed.whenComplete((done, failure) -> keepSlots()), "A slot could not be renewed");
    }

    private Charge renewalOf(Charge old) {
        Charge slot = holds.inForce(old);
        long timeout = slot.spec().retentionMicros();
        return slot.withHold(0)
                .withLimits(slot.limits().stream()
                        .map(limit -> new Limit(limit.count(), timeout))
                        .toList());
    }

    private CompletableFuture<Boolean> replace(Open old, List<Charge> fresh) {
        if (fresh.isEmpty()) {
            return completedFuture(false);
        }
        boolean stillHeld;
        synchronized (this) {
            stillHeld = open.remove(old) && open.add(new Open(fresh.get(0), true));
            if (stillHeld) {
                holds.onTaken(fresh.get(0));
            }
        }
        return holds.correct(stillHeld ? old.receipt() : fresh.get(0), 0);
    }
}
