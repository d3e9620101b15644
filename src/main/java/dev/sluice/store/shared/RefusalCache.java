package dev.sluice.store.shared;

import dev.sluice.core.Charge;
import dev.sluice.core.Clock;
import dev.sluice.core.CounterId;
import dev.sluice.core.Micros;
import java.util.List;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.concurrent.atomic.LongAdder;
import org.jspecify.annotations.Nullable;

/**
 * Recent refusals, which this node repeats by itself so that a client who keeps trying costs Redis one call a second.
 *
 * <p>Only the very same question is answered from here: with another cost or another rule beside it, the wait would
 * differ. The table has a fixed size, and a newcomer simply takes its place.
 */
public final class RefusalCache {
    private static final int SIZE = 1 << 14;

    /**
     * Redis decided at some moment between asking and hearing. Counting the refusal's life from the first and its wait
     * from the second errs on the right side in both.
     */
    private record Refusal(List<Charge> charges, long untilMicros, long heardMicros, int revision) {}

    private final AtomicReferenceArray<@Nullable Refusal> table = new AtomicReferenceArray<>(SIZE);
    private final AtomicIntegerArray revisions = new AtomicIntegerArray(SIZE);
    private final LongAdder repeated = new LongAdder();
    private final Clock clock;

    public RefusalCache(Clock clock) {
        this.clock = clock;
    }

    /** If these charges were refused a moment ago, leaves that refusal's readings in them. */
    boolean repeat(List<Charge> charges) {
        Refusal refusal = table.get(place(charges));
        if (refusal == null) {
            return false;
        }
        long nowMicros = clock.nowMicros();
        if (nowMicros >= refusal.untilMicros()
                || refusal.revision() != revision(charges)
                || !Charge.askTheSame(charges, refusal.charges())) {
            return false;
        }
        for (int i = 0; i < charges.size(); i++) {
            charges.get(i).readAs(refusal.charges().get(i), nowMicros - refusal.heardMicros());
        }
        repeated.increment();
        return true;
    }

    /** Call before asking Redis, and run the result if it refuses. */
    Runnable prepare(List<Charge> charges) {
        long askedMicros = clock.nowMicros();
        int revision = revision(charges);
        return () -> {
            long wait = charges.stream().mapToLong(Charge::waitMicros).max().orElse(0);
            long until = askedMicros + Math.min(wait, Micros.SECOND);
            if (charges.stream().mapToInt(charge -> charge.key().length()).sum() <= 512) {
                table.set(
                        place(charges),
                        new Refusal(charges.stream().map(Charge::copy).toList(), until, clock.nowMicros(), revision));
            }
        };
    }

    /** Voids every refusal that involved the counter, also one that is still on its way. */
    void forget(CounterId counter) {
        revisions.incrementAndGet(spread(counter.hashCode()));
    }

    long repeated() {
        return repeated.sum();
    }

    private int revision(List<Charge> charges) {
        int sum = 0;
        for (Charge charge : charges) {
            sum += revisions.get(spread(charge.counter().hashCode()));
        }
        return sum;
    }

    private static int place(List<Charge> charges) {
        int hash = 0;
        for (Charge charge : charges) {
            hash = 31 * (31 * hash + charge.counter().hashCode()) + (int) charge.cost();
        }
        return spread(hash);
    }

    private static int spread(int hash) {
        return ((hash * 0x9e3779b9) >>> 16) & (SIZE - 1);
    }
}
