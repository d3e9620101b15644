package dev.sluice.store.memcached;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.rules.limit.Mode;
import dev.sluice.store.shared.SharedCounters;
import dev.sluice.store.shared.StoreUnavailableException;
import dev.sluice.support.tasks.Futures;
import dev.sluice.support.time.Micros;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/**
 * Decides the charges that share a server, all or nothing. A round sees all their counters at once, so a request that does
 * not fit changes none of them. Each counter has its own swap, though. If only some succeed, those charges stand while the
 * others are tried again, and are taken back if the others no longer fit.
 */
final class JointDecision extends ItemOperation<Decision> {
    /** Memcached does not tell when room will return. */
    private static final long RETRY_WHEN_FULL_MICROS = 10 * Micros.SECOND;

    private final Mode mode;
    private final SharedCounters counters;
    private final Charge[] receipts;
    private final boolean[] changed;
    private final boolean[] written;
    private boolean refused;

    JointDecision(List<Charge> charges, List<String> keys, Mode mode, SharedCounters counters) {
        super(charges, keys);
        this.mode = mode;
        this.counters = counters;
        this.receipts = new Charge[charges.size()];
        this.changed = new boolean[charges.size()];
        this.written = new boolean[charges.size()];
    }

    @Override
    void apply() {
        refused = false;
        for (int i = 0; mode.canRefuse() && i < items.length; i++) {
            refused |= !written[i]
                    && !items[i].holds(charges.get(i))
                    && !items[i].state.fits(charges.get(i), items[i].nowMicros);
        }
        for (int i = 0; i < items.length; i++) {
            if (!written[i]) {
                Item item = items[i];
                Charge charge = charges.get(i);
                changed[i] = !refused && item.charge(charge, mode);
                receipts[i] = charge.withoutAnswer();
                item.state.answer(receipts[i], mode, refused, item.nowMicros);
            }
        }
    }

    @Override
    boolean conclude() {
        boolean stale = false;
        Decision full = null;
        for (int i = 0; i < items.length; i++) {
            if (!written[i]) {
                written[i] = changed[i] && items[i].rejection == null;
                stale |= items[i].rejection != null;
                full = changed[i] && items[i].hasNoRoom()
                        ? Decision.full(charges.get(i).spec(), RETRY_WHEN_FULL_MICROS)
                        : full;
            }
        }
        if (full != null || (refused && !stale)) {
            Decision fault = full;
            takeBack(undone ->
                    result.complete(fault != null ? fault : new Decision(Verdict.REFUSED, List.of(receipts))));
        } else if (!stale) {
            result.complete(new Decision(Verdict.ADMITTED, List.of(receipts)));
        }
        return full != null || !stale;
    }

    /** If a slot could not be taken back, the decision fails as one that may have run, whose slots are released later. */
    @Override
    void giveUp(RuntimeException cause) {
        boolean tookSlot = IntStream.range(0, written.length)
                .anyMatch(i -> written[i] && charges.get(i).isSlot());
        takeBack(undone -> super.giveUp(
                undone || !tookSlot ? cause : new StoreUnavailableException("a slot was left taken", true)));
    }

    /** Undoes the charges already written, and tells whether it could. In an outage they stay, which errs on the safe side. */
    private void takeBack(Consumer<Boolean> then) {
        List<CompletableFuture<?>> undone = new ArrayList<>(0);
        for (int i = 0; mode.charges() && i < receipts.length; i++) {
            if (written[i]) {
                undone.add(counters.settle(receipts[i], 0));
                receipts[i] = receipts[i].takenBack();
            }
        }
        CompletableFuture<Boolean> reached = StoreUnavailableException.tolerate(Futures.all(undone.stream()));
        Futures.forwardFailure(reached.thenAccept(then), result);
    }
}
