package dev.sluice.store.shared;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.rules.limit.Mode;
import dev.sluice.store.fallback.Fallback;
import dev.sluice.support.tasks.Futures;
import dev.sluice.support.tasks.ThrottledLog;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The slots that this node granted locally during an outage and has not yet written to the shared store. Each is
 * written under its own id, so that neither a retried write nor a release that arrives first can leak a slot.
 */
final class OutageSlots {
    private static final ThrottledLog LOG = new ThrottledLog(OutageSlots.class);
    private static final int MAX_SLOTS = 10_000;

    private final Map<Long, Charge> unwritten = new LinkedHashMap<>();

    /** The ids of slots whose write was sent but not confirmed, so the store may already have them. */
    private final Set<Long> inDoubt = new HashSet<>();

    private final SharedCounters counters;
    private final Fallback fallback;

    OutageSlots(SharedCounters counters, Fallback fallback) {
        this.counters = counters;
        this.fallback = fallback;
    }

    synchronized void add(Charge slot) {
        if (unwritten.size() < MAX_SLOTS) {
            unwritten.put(slot.holdId(), slot.withoutRequest());
        } else {
            LOG.warn(() -> "Too many slots were given out during an outage, so some count only on this node");
        }
    }

    /** Forgets a slot, and says whether the store may have it. */
    synchronized boolean remove(Charge slot) {
        boolean doubtful = inDoubt.remove(slot.holdId());
        return unwritten.remove(slot.holdId()) == null || doubtful;
    }

    synchronized boolean isEmpty() {
        return unwritten.isEmpty();
    }

    /** Writes the oldest slots. The future does not fail for an outage. */
    CompletableFuture<Void> write(int most) {
        List<Charge> oldest;
        synchronized (this) {
            oldest = unwritten.values().stream().limit(most).toList();
        }
        return Futures.all(oldest.stream().map(this::write));
    }

    private CompletableFuture<?> write(Charge slot) {
        boolean wasInDoubt;
        synchronized (this) {
            if (!unwritten.containsKey(slot.holdId())) {
                return completedFuture(null);
            } else if (!fallback.isOpen(slot)) {
                // It has timed out, or is being released.
                return completedFuture(remove(slot));
            }
            wasInDoubt = !inDoubt.add(slot.holdId());
        }
        CompletableFuture<Decision> written = Futures.start(
                () -> counters.participants(List.of(slot), Mode.FORCE).get(0).decide(Mode.FORCE));
        return StoreUnavailableException.tolerate(
                written.whenComplete((decision, failure) -> onAnswer(slot, wasInDoubt, failure)));
    }

    private synchronized void onAnswer(Charge slot, boolean wasInDoubt, @Nullable Throwable failure) {
        if (!StoreUnavailableException.mayPass(failure)) {
            remove(slot);
            fallback.extendRecovery(slot);
        } else if (!wasInDoubt && StoreUnavailableException.leftUnsent(failure)) {
            inDoubt.remove(slot.holdId());
        }
    }
}
