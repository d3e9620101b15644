package dev.sluice.engine.hold;

import static java.util.Objects.requireNonNullElseGet;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.engine.decision.Charge;
import dev.sluice.rules.Metering;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.Mode;
import dev.sluice.support.tasks.Futures;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.time.Clock;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The charges of one admitted request, from its admission until it has ended. The proxy, the filter and the library keep one for each
 * request. A permit of {@code /v1/check} is the same list of charges as text.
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

        /** What the charge comes to once its request has ended. Null stands for what is not known. */
        long finalCost(@Nullable Long reported, @Nullable Integer status) {
            if (isSlot() || metering().forgives(status)) {
                return 0;
            }
            return reported == null || fixedCost ? receipt.cost() : reported;
        }

        boolean changes(@Nullable Long reported, @Nullable Integer status) {
            return finalCost(reported, status) != receipt.cost();
        }
    }

    private final List<Open> open;
    private final Holds holds;
    private Clock.@Nullable Timer renewal;

    /** How timers and {@link Holds} refer to a hold that has slots. It is weak, so that the slots of a lost hold still free themselves. */
    private @Nullable WeakReference<Hold> handle;

    /** The timeout by which the next renewal was scheduled. */
    private long pacedByMicros;

    Hold(List<Open> charges, Holds holds) {
        this.open = new ArrayList<>(charges);
        this.holds = holds;
    }

    /** The shortest timeout of the request's slots under the rules in force, or 0 if it has none. */
    public long timeoutMicros() {
        return slots().stream()
                .mapToLong(
                        slot -> holds.inForce(slot.receipt()).rule().metering().slotMicros())
                .min()
                .orElse(0);
    }

    /** Settles the charges that this much knowledge of the response decides. Only a rule with {@code cost: reported} takes the cost. */
    public CompletableFuture<Void> report(@Nullable Integer status, @Nullable Long cost) {
        return settle(
                take(charge ->
                        charge.metering().forgives(status) || (charge.metering().reported() && cost != null)),
                cost,
                status);
    }

    /** Settles the charges of the rules with {@code cost: tokens}. */
    public CompletableFuture<Void> reportTokens(long tokens) {
        return settle(take(charge -> charge.metering().tokens()), tokens, null);
    }

    /** Gives the slots back. A second call does nothing. */
    public CompletableFuture<Void> release() {
        return settle(take(Open::isSlot), null, null);
    }

    /** Takes back every charge that is still open. */
    public CompletableFuture<Void> cancel() {
        CompletableFuture<Void> done =
                Futures.all(take(charge -> true).stream().map(charge -> holds.correct(charge.receipt(), 0)));
        LOG.watch(done, "A charge could not be cancelled");
        return done;
    }

    /** Whether a rule with {@code cost: reported} has yet to hear the cost. */
    public synchronized boolean awaitsCost() {
        return open.stream()
                .anyMatch(charge ->
                        charge.metering().reported() && !charge.metering().tokens() && !charge.fixedCost());
    }

    /** Settles every charge that is still open. The cost replaces that of each rule which does not fix its own. */
    public CompletableFuture<Void> settle(@Nullable Long cost, @Nullable Integer status) {
        return settle(take(charge -> true), cost, status);
    }

    private CompletableFuture<Void> settle(List<Open> charges, @Nullable Long cost, @Nullable Integer status) {
        CompletableFuture<Void> done = Futures.all(charges.stream()
                .filter(charge -> charge.changes(cost, status))
                .map(charge -> holds.correct(charge.receipt(), charge.finalCost(cost, status))));
        LOG.watch(done, "A charge could not be settled");
        return done;
    }

    private synchronized List<Open> take(Predicate<Open> which) {
        List<Open> taken = open.stream().filter(which).toList();
        open.removeIf(which);
        if (renewal != null && slots().isEmpty()) {
            renewal.cancel();
            holds.withSlots.remove(handle);
        }
        return taken;
    }

    synchronized List<Open> slots() {
        return open.stream().filter(Open::isSlot).toList();
    }

    /** Schedules the next renewal, if there are slots. */
    synchronized void keepSlots() {
        pacedByMicros = timeoutMicros();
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

    /** Takes a new slot before it gives back the old one, so that nobody can slip in between. */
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
        }
        return holds.correct(stillHeld ? old.receipt() : fresh.get(0), 0);
    }
}
