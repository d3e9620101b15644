package dev.sluice.limiter.queue;

import dev.sluice.core.Algorithm;
import dev.sluice.core.Charge;
import dev.sluice.core.Limit;
import dev.sluice.core.Micros;
import dev.sluice.rules.Claim;

/** Works out when a request would fit, given the cost that waits before it. */
final class Forecast {
    private Forecast() {}

    /** A claim whose peek tells when those before it and itself fit, as far as one window can tell. */
    static Claim withThoseBefore(Claim claim, long costBefore) {
        Charge own = claim.charge();
        long most = own.limits().stream().mapToLong(Limit::burst).min().orElseThrow();
        long cost = Math.max(own.cost(), Math.min(own.cost() + costBefore, most));
        return new Claim(claim.rule(), claim.request(), new Charge(own.spec(), own.key(), own.limits(), cost));
    }

    /**
     * Lengthens the waits in a charge's readings to the soonest that this much cost in all could have passed. It never
     * overestimates, so that nobody who could have been served is turned away.
     */
    static void lengthen(Charge charge, long totalCost) {
        for (int i = 0; i < charge.limits().size(); i++) {
            Limit limit = charge.limits().get(i);
            long beyondNext = totalCost - charge.remaining(i) - 1;
            if (beyondNext >= 0 && limit.count() > 0) {
                double rate = (double) beyondNext / limit.count();
                double windows = charge.spec().algorithm() == Algorithm.TOKEN_BUCKET ? rate : Math.floor(rate);
                long wait = charge.resetMicros(i)
                        + (long) Math.min(windows * limit.windowMicros(), (double) Micros.CENTURY);
                charge.read(i, charge.remaining(i), charge.resetMicros(i), Math.max(charge.waitMicros(i), wait));
            }
        }
        // Room that is there now is spoken for by those who came first.
        if (charge.waitMicros() == 0) {
            charge.read(0, charge.remaining(0), charge.resetMicros(0), 1);
        }
    }
}
