package dev.sluice.engine.queue;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Reading;
import dev.sluice.rules.limit.Algorithm;
import dev.sluice.rules.limit.Limit;
import dev.sluice.support.time.Micros;

/** Works out when a request would fit, given the cost that waits before it. */
final class Forecast {
    private Forecast() {}

    /** A charge whose peek tells when the request and those before it all fit, as far as one window can tell. */
    static Charge behind(Charge charge, long costBefore) {
        return charge.requiring(Math.min(charge.required() + costBefore, Limit.MAX_COUNT));
    }

    /**
     * The receipt with its waits lengthened to the soonest time by which this much cost in all could have passed. It
     * never overestimates, so that nobody who could have been served is turned away.
     */
    static Charge lengthen(Charge receipt, long totalCost) {
        Algorithm algorithm = receipt.spec().algorithm();
        // Nothing tells when a slot will come free.
        long cost = receipt.isSlot() ? 0 : totalCost;
        // Room that is free now belongs to those who came first, so the wait is never 0.
        return receipt.reread(reading -> reading.withWait(
                Math.max(receipt.waitMicros() == 0 ? 1 : reading.waitMicros(), soonest(reading, algorithm, cost))));
    }

    private static long soonest(Reading reading, Algorithm algorithm, long totalCost) {
        Limit limit = reading.limit();
        long beyondNext = totalCost - reading.remaining() - 1;
        if (beyondNext < 0 || limit.count() == 0) {
            return 0;
        }
        double rate = (double) beyondNext / limit.count();
        double windows = algorithm == Algorithm.TOKEN_BUCKET ? rate : Math.floor(rate);
        return reading.resetMicros() + (long) Math.min(windows * limit.windowMicros(), (double) Micros.CENTURY);
    }
}
