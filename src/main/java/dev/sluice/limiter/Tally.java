package dev.sluice.limiter;

import dev.sluice.rules.Claim;
import java.util.concurrent.atomic.LongAdder;

/** What one rule has decided on this node. */
public final class Tally {
    private final LongAdder[] counts = {new LongAdder(), new LongAdder(), new LongAdder()};
    private final MostRefused mostRefused;

    Tally(int trackedClients) {
        mostRefused = new MostRefused(trackedClients);
    }

    void add(Outcome outcome, Claim claim) {
        counter(outcome).increment();
        if (outcome != Outcome.ALLOWED) {
            mostRefused.add(claim);
        }
    }

    public long count(Outcome outcome) {
        return counter(outcome).sum();
    }

    public MostRefused mostRefused() {
        return mostRefused;
    }

    private LongAdder counter(Outcome outcome) {
        return switch (outcome) {
            case ALLOWED -> counts[0];
            case REFUSED -> counts[1];
            case SHADOW_REFUSED -> counts[2];
        };
    }
}
