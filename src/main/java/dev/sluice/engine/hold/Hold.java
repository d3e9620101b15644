package dev.sluice.engine.hold;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.engine.decision.Receipt;
import dev.sluice.rules.Metering;
import dev.sluice.rules.limit.Mode;
import dev.sluice.support.tasks.Futures;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.time.Clock;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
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
    record Open(Receipt receipt, boolean fixedCost) {
        static Open of(Receipt receipt) {
            return new Open(
                    receipt, receipt.charge().rule().fixesCost(receipt.charge().request()));
        }

        Metering metering() {
            return receipt.charge().rule().metering();
        }

        boolean isSlot() {
            return receipt.charge().isSlot();
        }

        /** What the charge comes to once its request has ended. Null stands for what is not known. */
        long finalCost(@Nullable Long reported, @Nullable Integer status) {
            if (isSlot() || metering().forgives(status)) {
                return 0;
            }
            return reported == null || fixedCost ? receipt.charge().cost() : reported;
        }

        boolean changes(@Nullable Long reported, @Nullable Integer status) {
            return finalCost(reported, status) != receipt.charge().cost();
        }
    }

    private final List<Open> open;
    private final Holds holds;
    private final long timeoutMicros;
    private Clock.@Nullable Timer renewal;

    Hold(List<Open> charges, Holds holds) {
        this.open = new ArrayList<>(charges);
        this.holds = holds;
        this.timeoutMicros = charges.stream()
                .filter(Open::isSlot)
                .mapToLong(slot -> slot.receipt().charge().spec().holdMicros())
                .min()
                .orElse(0);
    }

    /** The shortest timeout of the request's slots, or 0 if it has none. */
    public long timeoutMicros() {
        return timeoutMicros;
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
        }
        return taken;
    }

    private synchronized List<Open> slots() {
        return open.stream().filter(Open::isSlot).toList();
    }

    /** The timer does not keep the hold alive, so a slot whose holder has been lost still frees itself. */
    synchronized void keepSlots() {
        if (!slots().isEmpty() && !holds.closed) {
            WeakReference<Hold> self = new WeakReference<>(this);
            renewal = holds.clock.schedule(
                    timeoutMicros / RENEWALS,
                    () -> Optional.ofNullable(self.get()).ifPresent(Hold::renew));
        }
    }

    /** Takes a new slot before it gives back the old one, so that nobody can slip in between. */
    private void renew() {
        CompletableFuture<Void> renewed = Futures.all(slots().stream()
                .map(old -> holds.store
                        .decideAlone(old.receipt().charge().withHold(0), Mode.FORCE)
                        .thenCompose(decision -> replace(old, decision.charged()))));
        LOG.watch(renewed.whenComplete((done, failure) -> keepSlots()), "A slot could not be renewed");
    }

    private CompletableFuture<Boolean> replace(Open old, List<Receipt> fresh) {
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
