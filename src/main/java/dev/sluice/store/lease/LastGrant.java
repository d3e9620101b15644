package dev.sluice.store.lease;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Reading;
import dev.sluice.engine.decision.Stamp;
import java.util.List;

/**
 * The store's latest answer to a lease, and when the lease is to ask again.
 *
 * @param receipt the counter's readings in that answer
 * @param stamp the time span in which the store will record a token that is spent now
 * @param reserve the low-water mark: a request that leaves fewer tokens than this starts a refill
 * @param renewMicros the time from which a request starts a refill however many tokens are left
 * @param dryMicros the time until which the store is not asked again, because it had too few tokens
 * @param retryMicros when a request that is refused meanwhile may expect to get in
 */
record LastGrant(
        Charge receipt,
        Stamp stamp,
        long heardMicros,
        long reserve,
        long renewMicros,
        long dryMicros,
        long retryMicros) {
    /** Returns a placeholder for use until the store has answered. */
    static LastGrant none(Charge charge, long nowMicros) {
        List<Reading> unknown = charge.limits().stream()
                .map(limit -> new Reading(limit, 0, 0, 0))
                .toList();
        return new LastGrant(charge.answered(unknown, null), Stamp.at(0), nowMicros, 0, 0, 0, 0);
    }

    LastGrant afterFailedCall() {
        return new LastGrant(receipt, stamp, heardMicros, 0, 0, 0, 0);
    }

    LastGrant withoutRefusal() {
        return new LastGrant(receipt, stamp, heardMicros, 0, renewMicros, 0, 0);
    }

    /** Whether the store answered the latest call. */
    boolean isCurrent() {
        return renewMicros > 0;
    }

    boolean isDry(long nowMicros) {
        return nowMicros < dryMicros;
    }

    boolean callsForRefill(long left, long nowMicros) {
        return !isDry(nowMicros) && (left < reserve || nowMicros >= renewMicros);
    }

    /** Returns the store's readings with this node's tokens added. A refusal is attributed to the tightest limit. */
    List<Reading> readings(long usable, boolean refused, long nowMicros) {
        Reading[] readings = new Reading[receipt.readings().size()];
        int tightest = 0;
        for (int i = 0; i < readings.length; i++) {
            Reading heard = receipt.readings().get(i);
            long reset = Math.max(1, heard.resetMicros() - (nowMicros - heardMicros));
            readings[i] = new Reading(heard.limit(), heard.remaining() + usable, reset, 0);
            tightest = readings[i].available() < readings[tightest].available() ? i : tightest;
        }
        if (refused) {
            long wait = Math.max(1, retryMicros - nowMicros);
            readings[tightest] = new Reading(readings[tightest].limit(), usable, wait, wait);
        }
        return List.of(readings);
    }
}
