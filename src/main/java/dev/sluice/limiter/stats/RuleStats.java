package dev.sluice.limiter.stats;

import dev.sluice.rules.Claim;
import java.util.EnumMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.LongAdder;

/** What one rule has decided on this node. */
public final class RuleStats {
    private final AtomicBoolean leftOut = new AtomicBoolean();
    private final LongAdder allowed = new LongAdder();
    private final LongAdder refused = new LongAdder();
    private final LongAdder shadowRefused = new LongAdder();
    private final LongAdder noRoom = new LongAdder();
    private final MostRefused mostRefused;

    public RuleStats(int trackedClients) {
        mostRefused = new MostRefused(trackedClients);
    }

    public void add(Outcome outcome, Claim claim) {
        counter(outcome).increment();
        if (outcome == Outcome.REFUSED || outcome == Outcome.SHADOW_REFUSED) {
            mostRefused.add(claim);
        }
    }

    public long count(Outcome outcome) {
        return counter(outcome).sum();
    }

    public Map<Outcome, Long> counts() {
        Map<Outcome, Long> counts = new EnumMap<>(Outcome.class);
        for (Outcome outcome : Outcome.values()) {
            counts.put(outcome, count(outcome));
        }
        return counts;
    }

    public MostRefused mostRefused() {
        return mostRefused;
    }

    private LongAdder counter(Outcome outcome) {
        return switch (outcome) {
            case ALLOWED -> allowed;
            case REFUSED -> refused;
            case SHADOW_REFUSED -> shadowRefused;
            case NO_ROOM -> noRoom;
        };
    }

    /** Returns true the first time. */
    boolean markLeftOut() {
        return !leftOut.get() && leftOut.compareAndSet(false, true);
    }

    /** Whether the rule has been left out of a gateway's request, because it needs to know how requests end. */
    public boolean wasLeftOut() {
        return leftOut.get();
    }
}
