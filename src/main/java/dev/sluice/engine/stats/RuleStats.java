package dev.sluice.engine.stats;

import dev.sluice.engine.decision.Charge;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;

/** What one version of a rule has decided on this node. */
public final class RuleStats {
    private final AtomicBoolean leftOut = new AtomicBoolean();
    private final LongAdder[] counts = new LongAdder[Outcome.values().length];
    private final MostRefused mostRefused;
    private final long digest;

    public RuleStats(long digest, int trackedClients, AtomicLong freeBytes) {
        Arrays.setAll(counts, i -> new LongAdder());
        mostRefused = new MostRefused(trackedClients, freeBytes);
        this.digest = digest;
    }

    public void add(Outcome outcome, Charge charge) {
        counter(outcome).increment();
        if (outcome == Outcome.REFUSED || outcome == Outcome.SHADOW_REFUSED) {
            mostRefused.add(charge);
        }
    }

    public long count(Outcome outcome) {
        return counter(outcome).sum();
    }

    /** The digest of the version of the rule that these figures are for. */
    public long digest() {
        return digest;
    }

    /** The counters that the rule has refused most, or as a shadow rule would have. */
    public MostRefused mostRefused() {
        return mostRefused;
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
