package dev.sluice.engine.queue;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Reading;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.rules.limit.Algorithm;
import dev.sluice.rules.limit.CounterId;
import dev.sluice.rules.limit.Limit;
import dev.sluice.support.time.Micros;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Estimates when a request would fit, given the total cost of the waiters ahead of it. */
final class Forecast {
    private Forecast() {}

    /**
     * Returns a charge that also requires room for the waiters ahead. Peeking at it tells when they all fit, but looks
     * no further than one window.
     */
    static Charge behind(Charge charge, long costBefore) {
        return charge.requiring(Math.min(charge.required() + costBefore, Limit.MAX_COUNT));
    }

    /** Turns the store's answer into a refusal whose waits include the time needed by the waiters ahead. */
    static Decision refusal(
            Waiter waiter,
            List<Charge> charges,
            Decision decision,
            Set<CounterId> behindOthers,
            Map<CounterId, WaitingLine> lines) {
        List<Charge> enforced = charges.stream().filter(Charge::isEnforced).toList();
        List<Charge> receipts = new ArrayList<>(decision.receipts());
        for (int i = 0; i < receipts.size(); i++) {
            Charge receipt = enforced.get(i).answered(receipts.get(i).readings(), null);
            WaitingLine line = lines.get(receipt.counter());
            if (behindOthers.contains(receipt.counter()) || (line != null && receipt.waitMicros() > 0)) {
                long before = line == null ? 0 : line.costBefore(waiter);
                receipt = lengthen(receipt, before + receipt.required());
            }
            receipts.set(i, receipt);
        }
        return new Decision(Verdict.REFUSED, receipts, decision.unanswered(), null, decision.local());
    }

    /**
     * Lengthens the receipt's waits to the earliest time by which {@code totalCost} could have been admitted. This is a
     * lower bound, so that no request that could be served in time is refused.
     */
    private static Charge lengthen(Charge receipt, long totalCost) {
        Algorithm algorithm = receipt.spec().algorithm();
        // There is no way to predict when a slot will be released.
        long cost = receipt.isSlot() ? 0 : totalCost;
        // Any room that is free now is for the waiters ahead, so the wait is never 0.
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
