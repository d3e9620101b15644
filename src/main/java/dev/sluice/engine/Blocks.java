package dev.sluice.engine;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.Micros;

/** To the store, a request that an override blocks can never fit. But the override may have an end, and the client should hear of it. */
final class Blocks {
    private Blocks() {}

    /** The decision with each endless wait replaced by the time until its block ends, if it does. */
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
