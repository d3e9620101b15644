package dev.sluice.engine.stats;

import dev.sluice.engine.decision.Charge;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;

/** What one rule has decided on this node. */
public final class RuleStats {
    private final AtomicBoolean leftOut = new AtomicBoolean();
    private final LongAdder[] counts = new LongAdder[Outcome.values().length];
    private final MostRefused mostRefused;
    private final MostRefused mostShadowRefused;

    public RuleStats(int trackedClients, AtomicLong freeBytes) {
        Arrays.setAll(counts, i -> new LongAdder());
        mostRefused = new MostRefused(trackedClients, freeBytes);
        mostShadowRefused = new MostRefused(trackedClients, freeBytes);
    }

    public void add(Outcome outcome, Charge charge) {
        counter(outcome).increment();
        if (outcome == Outcome.REFUSED || outcome == Outcome.SHADOW_REFUSED) {
            mostRefused(outcome == Outcome.SHADOW_REFUSED).add(charge);
        }
    }

    public long count(Outcome outcome) {
        return counter(outcome).sum();
    }

    /**
     * Returns the table of shadow or of real refusals. They are kept apart, so that shadow refusals do not show up as
     * real ones once the rule is enforced.
     */
    public MostRefused mostRefused(boolean shadow) {
        return shadow ? mostShadowRefused : mostRefused;
    }

    @SuppressWarnings("EnumOrdinal") // This runs for every request, and the array is as long as the enum.
    private LongAdder counter(Outcome outcome) {
        return counts[outcome.ordinal()];
    }

    /** Marks the rule as skipped for a gateway's request, and returns true only the first time. */
    boolean markLeftOut() {
        return !leftOut.get() && leftOut.compareAndSet(false, true);
    }

    /** Whether the rule has been left out of a gateway's request, because it needs to know the body or the outcome. */
    public boolean wasLeftOut() {
        return leftOut.get();
    }
}
