package dev.sluice.engine.batch;

import dev.sluice.engine.decision.Reading;
import dev.sluice.rules.Claim;
import dev.sluice.rules.Rule;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.QuotaCalendar;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.Micros;
import java.time.Instant;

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

    public long lengthMicros(Clock clock) {
        return claim.charge().calendar().lengthMicros(limit().windowMicros(), clock);
    }

    /** When the count of a fixed window starts over. */
    public Instant periodEnd(Clock clock) {
        QuotaCalendar calendar = claim.charge().calendar();
        long wallMicros = clock.wallMicros();
        long end = calendar.period(limit().windowMicros(), wallMicros).endMicros();
        if (calendar.declared() && reading.resetMicros() > 0 && QuotaCalendar.followsZone(limit().windowMicros())) {
            // Only the store knows the end after a change of calendar. Rounding removes any clock skew.
            long late = wallMicros + reading.resetMicros() + QuotaCalendar.STEP_MICROS / 2;
            end = late - late % QuotaCalendar.STEP_MICROS;
        }
        return Instant.ofEpochMilli(end / Micros.MILLI);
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
