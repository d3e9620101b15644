package dev.sluice.store.lease;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Stamp;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.rules.limit.Mode;
import dev.sluice.store.shared.Participant;
import dev.sluice.store.shared.SharedCounters;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A charge that a lease decides, or passes on to the store when it cannot. */
final class LeaseParticipant implements Participant {
    private final Lease lease;
    private final Charge charge;
    private final SharedCounters counters;
    private Reservation.@Nullable Taken taken;
    private @Nullable Participant inStore;

    LeaseParticipant(Lease lease, Charge charge, SharedCounters counters) {
        this.lease = lease;
        this.charge = charge;
        this.counters = counters;
    }

    @Override
    public List<Charge> charges() {
        return List.of(charge);
    }

    @Override
    public CompletableFuture<Decision> decide(Mode mode) {
        if (mode == Mode.PEEK) {
            return conclude(lease.peek(charge.cost()), mode);
        }
        return lease.take(charge.cost()).thenCompose(reserved -> conclude(reserved, mode));
    }

    private CompletableFuture<Decision> conclude(Reservation reserved, Mode mode) {

        if (reserved == Reservation.Declined.UNDECIDED) {
            inStore = counters.participants(charges(), mode).get(0);
            return inStore.decide(mode);
        }
        taken = reserved instanceof Reservation.Taken granted ? granted : null;
        boolean refused = taken == null;
        Stamp stamp = taken != null && mode.charges() ? taken.stamp() : null;
        Charge receipt = charge.answered(lease.readings(refused), stamp);
        return completedFuture(new Decision(refused ? Verdict.REFUSED : Verdict.ADMITTED, List.of(receipt)));
    }

    @Override
    public void commit() {
        if (taken != null) {
            taken.source().end(charge.cost(), true);
        }
    }

    @Override
    public CompletableFuture<?> rollBack(Decision result) {
        if (taken != null) {
            taken.source().end(charge.cost(), false);
        }
        return inStore == null ? completedFuture(null) : inStore.rollBack(result);
    }

    @Override
    public boolean isRemote() {
        return false;
    }
}
