package dev.sluice.decision;

import dev.sluice.core.Limit;
import dev.sluice.core.Reading;
import dev.sluice.rules.Claim;
import dev.sluice.rules.Rule;

/**
 * One limit that a request met, and where the request's counter stands against it.
 *
 * @param oneOfSeveral whether the rule applied other limits too
 */
public record AppliedLimit(Claim claim, Reading reading, boolean oneOfSeveral) {
    public Rule rule() {
        return claim.rule();
    }

    public Limit limit() {
        return reading.limit();
    }

    boolean isTighterThan(AppliedLimit other) {
        if (reading.waitMicros() != other.reading.waitMicros()) {
            return reading.waitMicros() > other.reading.waitMicros();
        }
        return requestsLeft() != other.requestsLeft()
                ? requestsLeft() < other.requestsLeft()
                : reading.resetMicros() > other.reading.resetMicros();
    }

    private long requestsLeft() {
        return reading.remaining() / Math.max(1, claim.charge().cost());
    }
}
