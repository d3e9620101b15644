package dev.sluice.store.shared;

import dev.sluice.core.Charge;
import dev.sluice.core.Micros;
import dev.sluice.core.Mode;
import dev.sluice.core.Store;
import dev.sluice.core.Verdict;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.LongAdder;

/** Decides the charges that Redis could not, each by its rule's {@code on-store-failure}. */
public final class Fallback {
    private final Store local;
    private final LongAdder decisions = new LongAdder();

    /** The local counters outlast each outage: if they started afresh, every flap of Redis would grant a new share. */
    public Fallback(Store local) {
        this.local = local;
    }

    Verdict decide(List<Charge> charges, Mode mode) {
        decisions.increment();
        List<Charge> counted = new ArrayList<>(charges.size());
        for (Charge charge : charges) {
            switch (charge.spec().sharing().onFailure()) {
                case DENY -> {
                    return Verdict.UNAVAILABLE;
                }
                case ALLOW -> charge.holdTo(List.of());
                case LOCAL -> counted.add(charge);
            }
        }
        boolean fitsWhole = counted.stream()
                .allMatch(charge -> charge.limits().stream().allMatch(limit -> charge.cost() <= limit.burst()));
        Verdict verdict = counted.isEmpty()
                ? Verdict.ADMITTED
                : local.decide(counted, mode).join();
        // A cost that is too large only for this node's share meets the outage, not a quota.
        boolean tooLarge =
                verdict == Verdict.REFUSED && counted.stream().anyMatch(charge -> charge.waitMicros() == Micros.NEVER);
        return tooLarge && fitsWhole ? Verdict.UNAVAILABLE : verdict;
    }

    Store local() {
        return local;
    }

    long decisions() {
        return decisions.sum();
    }
}
