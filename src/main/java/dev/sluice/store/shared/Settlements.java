package dev.sluice.store.shared;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Reading;
import dev.sluice.engine.decision.Stamp;
import dev.sluice.engine.decision.Store;
import dev.sluice.rules.limit.Algorithm;
import dev.sluice.store.fallback.Backlog;
import dev.sluice.store.fallback.Fallback;
import dev.sluice.support.tasks.Futures;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.time.Micros;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.Stream;

/**
 * Settles each charge wherever it is now recorded: in the backlog or in the shared store. A settlement that neither can
 * accept yet is queued for a retry.
 */
final class Settlements {
    private static final ThrottledLog LOG = new ThrottledLog(Settlements.class);

    /** When this many are queued, further settlements are dropped and their charges stay unchanged. */
    private static final int MAX_WAITING = 10_000;

    /**
     * Network delay makes the store's timestamp for a written-back charge uncertain. The search for it tries this
     * narrow margin first, because a wide one can match another request's entry, whose own settlement would then find
     * nothing.
     */
    private static final long NEAR_MICROS = 10 * Micros.MILLI;

    private static final long FAR_MICROS = Micros.SECOND;

    private record Settlement(Charge receipt, long cost) {}

    private final BlockingQueue<Settlement> waiting = new LinkedBlockingQueue<>(MAX_WAITING);
    private final SharedCounters counters;
    private final Fallback fallback;
    private final OutageSlots outageSlots;
    private final RefusalCache refusals;
    private final Runnable onWork;
    private volatile long storeAheadMicros;

    /** Runs {@code onWork} whenever there is something new to write back. */
    Settlements(SharedCounters counters, Fallback fallback, RefusalCache refusals, Runnable onWork) {
        this.counters = counters;
        this.fallback = fallback;
        this.outageSlots = new OutageSlots(counters, fallback);
        this.refusals = refusals;
        this.onWork = onWork;
    }

    /** Notes how far the store's clock was ahead of this node's in the latest write-back. */
    void setStoreAhead(long micros) {
        storeAheadMicros = micros;
    }

    /** Notes a charge that the fallback admitted. If it took a slot, the store must learn of that. */
    void onAdmittedLocally(Charge receipt) {
        if (receipt.isSlot() && isLocal(receipt)) {
            outageSlots.add(receipt);
        }
    }

    /** Releases a slot that the store may or may not have taken. Any other charge stays, which errs on the safe side. */
    void abandon(Charge charge) {
        if (charge.isSlot()) {
            putOff(byIdAlone(charge), 0);
        }
    }

    /**
     * Returns a receipt that identifies the slot only by its id. The missing stamp also tells the store to refuse the
     * slot if its charge arrives later.
     */
    private static Charge byIdAlone(Charge slot) {
        return slot.withoutRequest().answered(readingsOfItself(slot), null);
    }

    private static boolean isLocal(Charge receipt) {
        return receipt.stamp() != null && receipt.stamp().local();
    }

    /** See {@link Store#settle}. */
    CompletableFuture<Boolean> settle(Charge receipt, long cost) {
        boolean heldHere = receipt.holdId() != 0 && isLocal(receipt);
        if (heldHere && !fallback.closeHold(receipt)) {
            return completedFuture(false);
        }
        fallback.estimates.settle(receipt, cost);
        if (!heldHere) {
            return correct(receipt, cost);
        } else if (receipt.isSlot()) {
            return outageSlots.remove(receipt)
                    ? correct(byIdAlone(receipt), 0).thenApply(found -> true)
                    : completedFuture(true);
        }
        return cost == receipt.cost() ? completedFuture(true) : correct(receipt.withHold(0), cost);
    }

    /** See {@link Store#settleAtOnce}. */
    CompletableFuture<Optional<Boolean>> settleAtOnce(Charge receipt, long cost) {
        if (isLocal(receipt)) {
            return settle(receipt, cost).thenApply(Optional::of);
        }
        return StoreUnavailableException.orElse(
                send(receipt, cost).thenApply(settled -> {
                    if (settled) {
                        fallback.estimates.settle(receipt, cost);
                        refusals.forget(receipt.spec(), receipt.key());
                    }
                    return Optional.of(settled);
                }),
                Optional.empty());
    }

    private CompletableFuture<Boolean> correct(Charge receipt, long cost) {
        Backlog.Settled locally = isLocal(receipt) ? fallback.backlog.settle(receipt, cost) : Backlog.Settled.NOT_HERE;
        if (locally == Backlog.Settled.YES) {
            onWork.run();
            return completedFuture(true);
        } else if (locally == Backlog.Settled.NOT_YET) {
            putOff(receipt, cost);
            return completedFuture(true);
        }
        CompletableFuture<Boolean> settled = send(receipt, cost).whenComplete((changed, failure) -> {
            refusals.forget(receipt.spec(), receipt.key());
            if (receipt.holdId() == 0
                    ? StoreUnavailableException.leftUnsent(failure)
                    : StoreUnavailableException.mayPass(failure)) {
                putOff(receipt, cost);
            }
        });
        return StoreUnavailableException.orElse(settled, false);
    }

    private void putOff(Charge receipt, long cost) {
        if (!waiting.offer(new Settlement(receipt.withoutRequest(), cost))) {
            LOG.warn(() -> "Too many settlements are waiting for the store, so some charges will stay as they are");
        }
        onWork.run();
    }

    private CompletableFuture<Boolean> send(Charge receipt, long cost) {
        if (!isLocal(receipt)) {
            return counters.settle(receipt, cost);
        } else if (receipt.spec().algorithm() == Algorithm.FIXED_WINDOW) {
            return counters.settle(inStoreTime(receipt, 0), cost);
        } else if (receipt.cost() - cost > 1) {
            // Use the wide margin at once, because a narrow search that found only part of this refund would still
            // report success.
            return counters.settle(inStoreTime(receipt, FAR_MICROS), cost);
        }
        return counters.settle(inStoreTime(receipt, NEAR_MICROS), cost)
                .thenCompose(found ->
                        found ? completedFuture(true) : counters.settle(inStoreTime(receipt, FAR_MICROS), cost));
    }

    private Charge inStoreTime(Charge receipt, long slackMicros) {
        Stamp stamp = requireNonNull(receipt.stamp());
        long ahead = storeAheadMicros;
        Stamp around = new Stamp(
                Backlog.writtenAt(receipt.spec(), stamp.fromMicros()) + ahead - slackMicros,
                stamp.untilMicros() + ahead + slackMicros,
                false);
        return receipt.answered(readingsOfItself(receipt), around);
    }

    /** Returns stand-in readings for a charge that has none from the store. They assume it was the only charge. */
    private static List<Reading> readingsOfItself(Charge charge) {
        return charge.limits().stream()
                .map(limit -> new Reading(limit, limit.burst() - charge.cost(), 0, 0))
                .toList();
    }

    /** Retries the oldest queued settlements and unwritten slots. The future does not fail for an outage. */
    CompletableFuture<Void> retry(int most) {
        List<Settlement> due = new ArrayList<>();
        waiting.drainTo(due, most);
        if (!waiting.isEmpty() || !outageSlots.isEmpty()) {
            onWork.run();
        }
        return Futures.all(Stream.concat(
                due.stream().map(settlement -> correct(settlement.receipt(), settlement.cost())),
                Stream.of(outageSlots.write(most))));
    }
}
