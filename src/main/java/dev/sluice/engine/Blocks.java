package dev.sluice.engine;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.Micros;

/**
 * Gives a finite wait to a request that a temporary override blocks. The store does not know when the override expires,
 * so it reports that the request can never fit.
 */
final class Blocks {
    private Blocks() {}

    /** Replaces each infinite wait with the time until the blocking override expires, if it has an expiry. */
    static Decision withEnds(Decision decision, Clock clock) {
        return decision.verdict() != Verdict.REFUSED || decision.waitMicros() != Micros.NEVER
                ? decision
                : decision.withReceipts(decision.receipts().stream()
                        .map(receipt -> withEnd(receipt, clock))
                        .toList());
    }

    private static Charge withEnd(Charge receipt, Clock clock) {
        long end = receipt.rule().unblockedMicros(receipt.request());
        long wait = Math.max(1, end - clock.wallMicros());
        return end == Micros.NEVER
                ? receipt
                : receipt.reread(reading -> reading.waitMicros() == Micros.NEVER ? reading.withWait(wait) : reading);
    }
}
