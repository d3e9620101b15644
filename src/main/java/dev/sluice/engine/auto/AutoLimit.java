package dev.sluice.engine.auto;

import static java.util.Objects.requireNonNull;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Reading;
import dev.sluice.engine.decision.Stamp;
import dev.sluice.rules.limit.Limit;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.Micros;
import java.util.List;

/** One rule's automatic limit on this node. Its lock is held only for a little arithmetic. */
public final class AutoLimit {
    private final Clock clock;
    private final CapacityFinder finder;

    private volatile boolean open = true;

    AutoLimit(Clock clock) {
        this.clock = clock;
        this.finder = new CapacityFinder(clock.nowMicros(), clock::correctionMicros);
    }

    /** Answers a charge, and takes a slot for it if asked to. An admission has a reading only for the queue's sake. */
    synchronized Charge decide(Charge charge, boolean takes, int waiting) {
        long now = clock.nowMicros();
        if (waiting > 0) {
            finder.onQueue(now, waiting, requireNonNull(charge.rule().refusal().queue()));
        }
        boolean taken = takes && finder.tryStart(now);
        open = finder.limit() == Limit.OPEN;
        if (taken && waiting == 0) {
            return charge.answered(List.of(), Stamp.at(now));
        }
        long free = finder.limit() - (long) finder.inFlight();
        long wait = taken || (free > 0 && !takes) ? 0 : Micros.SECOND;
        Limit limit = new Limit(finder.limit(), charge.plan().retentionMicros());
        return charge.answered(List.of(new Reading(limit, free, wait, wait)), taken ? Stamp.at(now) : null);
    }

    synchronized void cancel() {
        finder.cancel(clock.nowMicros());
    }

    synchronized void end(Charge receipt, boolean answered) {
        long now = clock.nowMicros();
        finder.onEnd(now, now - requireNonNull(receipt.stamp()).fromMicros(), answered);
    }

    /** Whether there was no limit for the latest request. */
    public boolean isOpen() {
        return open;
    }

    /** Returns how many requests are allowed at once, or {@link Limit#OPEN} while there is no limit. */
    public synchronized int limit() {
        return finder.limit();
    }

    public synchronized int inFlight() {
        return finder.inFlight();
    }
}
