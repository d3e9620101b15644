package dev.sluice.store.lease;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.core.Charge;
import dev.sluice.core.Mode;
import dev.sluice.core.Verdict;
import dev.sluice.store.shared.Participant;
import dev.sluice.store.shared.SharedCounters;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A charge that a lease decides, or passes on to Redis when it cannot. */
final class LeaseParticipant implements Participant {
    private final Lease lease;
    private final Charge charge;
    private final SharedCounters counters;
    private @Nullable Reservation hold;
    private @Nullable Participant exact;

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
    public CompletableFuture<Verdict> decide(Mode mode) {
        if (mode == Mode.PEEK) {
            return conclude(lease.peek(charge.cost()), mode);
        }
        return lease.take(charge.cost()).thenCompose(held -> conclude(held, mode));
    }

    private CompletableFuture<Verdict> conclude(Reservation held, Mode mode) {
        hold = held;
        if (held == Reservation.Other.UNDECIDED) {
            exact = counters.parts(charges()).get(0);
            return exact.decide(mode);
        }
        boolean refused = held == Reservation.Other.REFUSED;
        lease.read(charge, refused);
        return completedFuture(refused ? Verdict.REFUSED : Verdict.ADMITTED);
    }

    @Override
    public void keep() {
        if (hold instanceof Reservation.Taken taken) {
            taken.tokens().spend(charge.cost());
        } else if (hold == Reservation.Other.PROMISED) {
            lease.settle(charge.cost(), true);
        }
    }

    @Override
    public CompletableFuture<?> undo() {
        if (hold instanceof Reservation.Taken taken) {
            taken.tokens().putBack(charge.cost());
        } else if (hold == Reservation.Other.PROMISED) {
            lease.settle(charge.cost(), false);
        }
        return exact == null ? completedFuture(null) : exact.undo();
    }
}
