package dev.sluice.decision;

import static java.util.Objects.requireNonNull;

import dev.sluice.core.Limit;
import dev.sluice.core.Micros;
import dev.sluice.core.Verdict;
import dev.sluice.rules.Claim;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The answer to a request.
 *
 * @param claims those of the enforced limits that applied, with the store's readings in their charges
 */
public record Decision(Verdict verdict, List<Claim> claims) {
    /** One limit of one claim. */
    public record Reading(Claim claim, int index) {
        public Limit limit() {
            return claim.charge().limits().get(index);
        }

        public long remaining() {
            return claim.charge().remaining(index);
        }

        public long resetMicros() {
            return claim.charge().resetMicros(index);
        }

        /** How long until the cost fits: 0 if it does, {@link Micros#NEVER} if it cannot. */
        public long waitMicros() {
            return claim.charge().waitMicros(index);
        }

        private long requestsLeft() {
            return remaining() / Math.max(1, claim.charge().cost());
        }

        private boolean tighterThan(Reading other) {
            if (waitMicros() != other.waitMicros()) {
                return waitMicros() > other.waitMicros();
            }
            return requestsLeft() != other.requestsLeft()
                    ? requestsLeft() < other.requestsLeft()
                    : resetMicros() > other.resetMicros();
        }
    }

    public boolean allowed() {
        return verdict == Verdict.ADMITTED;
    }

    /** Whether the store could not decide. There are no readings then. */
    public boolean failed() {
        return verdict != Verdict.ADMITTED && verdict != Verdict.REFUSED;
    }

    public List<Reading> readings() {
        List<Reading> readings = new ArrayList<>(claims.size());
        for (Claim claim : claims) {
            for (int i = 0; i < claim.charge().limits().size(); i++) {
                readings.add(new Reading(claim, i));
            }
        }
        return readings;
    }

    /** The limit that refuses for longest, else the one closest to refusing; null if no limit applied. */
    public @Nullable Reading tightest() {
        if (claims.size() == 1 && claims.get(0).charge().limits().size() == 1) {
            return new Reading(claims.get(0), 0);
        }
        Reading tightest = null;
        for (Reading reading : readings()) {
            if (tightest == null || reading.tighterThan(tightest)) {
                tightest = reading;
            }
        }
        return tightest;
    }

    /** How long until a refused request would fit, or {@link Micros#NEVER}; 0 for any other. */
    public long waitMicros() {
        return verdict == Verdict.REFUSED ? refusing().waitMicros() : 0;
    }

    /** The limit behind a refusal. */
    public Reading refusing() {
        return requireNonNull(tightest());
    }
}
