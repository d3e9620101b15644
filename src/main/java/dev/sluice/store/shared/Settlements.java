package dev.sluice.store.shared;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Reading;
import dev.sluice.engine.decision.Receipt;
import dev.sluice.rules.limit.Algorithm;
import dev.sluice.store.fallback.Backlog;
import dev.sluice.support.tasks.Futures;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.time.Micros;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;

/** Corrects each charge where it is now, in the backlog or in the shared store. If neither can take that yet, it waits. */
final class Settlements {
    private static final ThrottledLog LOG = new ThrottledLog(Settlements.class);

    /** A settlement beyond these is dropped, which leaves its charge as it was. */
    private static final int MAX_WAITING = 10_000;

    /**
     * The delay of its call makes the time of a written-back charge uncertain. It is looked for this close by first, since
     * a wide search can take another request's entry, whose own settlement would then find nothing.
     */
    private static final long NEAR_MICROS = 10 * Micros.MILLI;

    private static final long FAR_MICROS = Micros.SECOND;

    private record Settlement(Receipt receipt, long cost) {}

    private final BlockingQueue<Settlement> waiting = new LinkedBlockingQueue<>(MAX_WAITING);
    private final SharedCounters counters;
    private final Backlog backlog;
    private final RefusalCache refusals;
    private final Runnable onWork;
    private volatile long storeAheadMicros;

    /** {@code onWork} hears whenever there is something new to write back. */
    Settlements(SharedCounters counters, Backlog backlog, RefusalCache refusals, Runnable onWork) {
        this.counters = counters;
        this.backlog = backlog;
        this.refusals = refusals;
        this.onWork = onWork;
    }

    /** Notes how far the store's clock was ahead of this node's in the latest write-back. */
    void setStoreAhead(long micros) {
        storeAheadMicros = micros;
    }

    CompletableFuture<Boolean> settle(Receipt receipt, long cost) {
        Backlog.Settled locally =
                requireNonNull(receipt.stamp()).local() ? backlog.settle(receipt, cost) : Backlog.Settled.NOT_HERE;
        if (locally == Backlog.Settled.YES) {
            onWork.run();
            return completedFuture(true);
        } else if (locally == Backlog.Settled.NOT_YET) {
            putOff(receipt, cost);
            return completedFuture(true);
        }
        CompletableFuture<Boolean> settled = send(receipt, cost).whenComplete((changed, failure) -> {
            refusals.forget(receipt.charge().spec(), receipt.charge().key());
            if (StoreUnavailableException.leftUnsent(failure)) {
                putOff(receipt, cost);
            }
        });
        return StoreUnavailableException.orElse(settled, false);
    }

    private void putOff(Receipt receipt, long cost) {
        if (!waiting.offer(new Settlement(receipt, cost))) {
            LOG.warn(() -> "Too many settlements are waiting for the store, so some charges will stay as they are");
        }
        onWork.run();
    }

    private CompletableFuture<Boolean> send(Receipt receipt, long cost) {
        if (!requireNonNull(receipt.stamp()).local()) {
            return counters.settle(receipt, cost);
        } else if (receipt.charge().spec().algorithm() == Algorithm.FIXED_WINDOW) {
            return counters.settle(inStoreTime(receipt, 0), cost);
        } else if (receipt.charge().cost() - cost > 1) {
            // A search that finds only a part of a larger refund would count as a success.
            return counters.settle(inStoreTime(receipt, FAR_MICROS), cost);
        }
        return counters.settle(inStoreTime(receipt, NEAR_MICROS), cost)
                .thenCompose(found ->
                        found ? completedFuture(true) : counters.settle(inStoreTime(receipt, FAR_MICROS), cost));
    }

    private Receipt inStoreTime(Receipt receipt, long slackMicros) {
        Charge charge = receipt.charge();
        Receipt.Stamp stamp = requireNonNull(receipt.stamp());
        long ahead = storeAheadMicros;
        Receipt.Stamp around = new Receipt.Stamp(
                Backlog.writtenAt(charge.spec(), stamp.fromMicros()) + ahead - slackMicros,
                stamp.untilMicros() + ahead + slackMicros,
                false);
        // The readings were of this node's share, so all that is known of each limit is that this charge was in it.
        return new Receipt(
                charge,
                charge.limits().stream()
                        .map(limit -> new Reading(limit, limit.burst() - charge.cost(), 0, 0))
                        .toList(),
                around);
    }

    /** Tries the oldest of those that wait. The future does not fail for an outage. */
    CompletableFuture<Void> retry(int most) {
        List<Settlement> due = new ArrayList<>();
        waiting.drainTo(due, most);
        if (!waiting.isEmpty()) {
            onWork.run();
        }
        return Futures.all(due.stream().map(settlement -> settle(settlement.receipt(), settlement.cost())));
    }
}
