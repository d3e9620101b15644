package dev.sluice.store.lease;

import dev.sluice.core.Charge;

/**
 * Redis's latest answer to a lease, and what follows from it.
 *
 * @param reserve a request that leaves fewer tokens than this starts a refill
 * @param renewMicros from then on a request starts a refill, however many tokens are left
 * @param dryMicros until then Redis is not asked again, as it had too few
 * @param retryMicros when a request that is refused meanwhile may expect to get in
 */
record LastGrant(Charge readings, long heardMicros, long reserve, long renewMicros, long dryMicros, long retryMicros) {
    /** Before Redis has answered, or after it has failed to. */
    static LastGrant outOfTouch(Charge readings, long heardMicros) {
        return new LastGrant(readings, heardMicros, 0, 0, 0, 0);
    }

    boolean isInTouch() {
        return renewMicros > 0;
    }

    boolean isDry(long nowMicros) {
        return nowMicros < dryMicros;
    }

    boolean callsForRefill(long left, long nowMicros) {
        return !isDry(nowMicros) && (left < reserve || nowMicros >= renewMicros);
    }

    LastGrant withoutRefusal() {
        return new LastGrant(readings, heardMicros, 0, renewMicros, 0, 0);
    }

    /** Leaves in the charge what Redis said, with the node's own tokens added. */
    void read(Charge charge, long usable, boolean refused, long nowMicros) {
        int tightest = 0;
        for (int i = 0; i < charge.limits().size(); i++) {
            long reset = Math.max(1, readings.resetMicros(i) - (nowMicros - heardMicros));
            charge.read(i, readings.remaining(i) + usable, reset, 0);
            tightest = charge.remaining(i) < charge.remaining(tightest) ? i : tightest;
        }
        if (refused) {
            long wait = Math.max(1, retryMicros - nowMicros);
            charge.read(tightest, usable, wait, wait);
        }
    }
}
