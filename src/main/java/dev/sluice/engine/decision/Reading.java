package dev.sluice.engine.decision;

import dev.sluice.rules.limit.Limit;
import dev.sluice.support.time.Micros;

/**
 * Where a counter stands against one limit.
 *
 * @param limit the limit that the store really applied, which may be this node's share of the rule's limit
 * @param available the cost that the limit could admit now. It is negative when the counter is in debt.
 * @param resetMicros how long until more is available
 * @param waitMicros how long until the charge fits: 0 if it does, and {@link Micros#NEVER} if it never can
 */
public record Reading(Limit limit, long available, long resetMicros, long waitMicros) {
    public long remaining() {
        return Math.max(0, available);
    }

    public long used() {
        return limit.burst() - available;
    }

    public Reading withWait(long micros) {
        return new Reading(limit, available, resetMicros, micros);
    }

    /** The same reading some time later, if nothing has been charged meanwhile. */
    public Reading after(long micros) {
        long wait = waitMicros == Micros.NEVER ? waitMicros : Math.max(0, waitMicros - micros);
        return new Reading(limit, available, Math.max(0, resetMicros - micros), wait);
    }

    /** Caps the reset and wait times. An infinite wait stays infinite. */
    Reading within(long micros) {
        return new Reading(
                limit,
                available,
                Math.min(resetMicros, micros),
                waitMicros == Micros.NEVER ? waitMicros : Math.min(waitMicros, micros));
    }

    /** Returns the reading as it would be after a rollback of a charge of this cost. */
    public Reading without(long cost) {
        return new Reading(limit, available + cost, available + cost >= limit.burst() ? 0 : resetMicros, 0);
    }
}
