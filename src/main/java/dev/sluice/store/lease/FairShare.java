package dev.sluice.store.lease;

import dev.sluice.engine.decision.Charge;
import dev.sluice.rules.limit.Limit;
import dev.sluice.store.lease.Lender.Peer;
import dev.sluice.support.time.Micros;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Comparator;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;

/**
 * Divides a scarce limit among lease holders by weighted max-min fairness. Holders that ask for less than their part
 * get what they ask for, and the others share the rest. Each holder computes this for itself, and exceeds its part only
 * for tokens that no other holder is owed.
 */
final class FairShare {
    /** Use and demand are summed in this many slices of the window, which makes them accurate to 1%. */
    private static final int SLICES = 100;

    /**
     * How long tokens must stay unclaimed before a holder may exceed its part. It is longer than the longest lease
     * period, so that every busy holder has had a chance to claim its own part.
     */
    private static final long PATIENCE_MICROS = 400 * Micros.MILLI;

    /** A holder claims 1.5 times its current rate, to leave room for fluctuation. */
    private static final double DEMAND_HEADROOM = 1.5;

    private static final class Slice {
        final long startMicros;
        long spent;
        long demand;

        Slice(long startMicros) {
            this.startMicros = startMicros;
        }
    }

    private final Limit limit;
    private final double weight;
    private final Deque<Slice> window = new ArrayDeque<>();
    private long part = Limit.MAX_COUNT;
    private long unclaimed = Limit.MAX_COUNT;
    private long claimedMicros;
    private boolean mayExceed = true;
    private long spent;
    private long demand;

    /** Divides only the limit with the lowest rate, because that is the bottleneck under steady load. */
    FairShare(List<Limit> limits, double weight) {
        this.limit = Collections.min(
                limits, Comparator.comparingDouble(each -> (double) each.count() / each.windowMicros()));
        this.weight = weight;
    }

    void observe(long newlySpent, long newDemand, long nowMicros) {
        while (!window.isEmpty() && window.getFirst().startMicros <= nowMicros - limit.windowMicros()) {
            Slice old = window.removeFirst();
            spent -= old.spent;
            demand -= old.demand;
        }
        if (window.isEmpty() || window.getLast().startMicros <= nowMicros - limit.windowMicros() / SLICES) {
            window.add(new Slice(nowMicros));
        }
        window.getLast().spent += newlySpent;
        window.getLast().demand += newDemand;
        spent += newlySpent;
        demand += newDemand;
    }

    /** Works out the parts from what the store said of the other holders and of the counter. */
    void divide(List<Peer> others, Charge heard, long nowMicros) {
        double rest = (double) limit.count();
        double weights = weight + others.stream().mapToDouble(Peer::weight).sum();
        for (Peer peer : others.stream()
                .sorted(Comparator.comparingDouble(peer -> peer.demand() / peer.weight()))
                .toList()) {
            if (peer.demand() > rest * peer.weight() / weights) {
                break;
            }
            rest -= (double) peer.demand();
            weights -= peer.weight();
        }
        double perWeight = rest / weights;
        double owed = others.stream()
                .mapToDouble(peer ->
                        Math.max(0, Math.min((double) peer.demand(), perWeight * peer.weight()) - peer.use()))
                .sum();
        part = (long) Math.ceil(perWeight * weight);
        unclaimed = others.isEmpty()
                ? Limit.MAX_COUNT
                : heard.readings().get(heard.limits().indexOf(limit)).remaining() - (long) owed;
        // The other holders' figures are slightly stale, so wait a while before using tokens that look unclaimed.
        claimedMicros = unclaimed > 0 ? claimedMicros : nowMicros;
        mayExceed =
                others.isEmpty() || nowMicros - claimedMicros >= Math.min(limit.windowMicros() / 2, PATIENCE_MICROS);
    }

    /**
     * Returns what to report to the other holders. The demand is capped by the current rate, so that a holder whose
     * load has moved away stops claiming its part at once, not a window later.
     */
    Peer self(double demandPerMicro) {
        return new Peer(
                weight, Math.min(demand, (long) (DEMAND_HEADROOM * demandPerMicro * limit.windowMicros())), spent);
    }

    /** How many more tokens this holder may ask for; below zero when it is over its part. */
    long allowance(long held) {
        return Math.max(part - spent - held, mayExceed ? unclaimed : 0);
    }

    /** How long until the allowance covers the cost. */
    long waitMicros(long cost, long nowMicros) {
        long lacking = unclaimed >= cost ? 0 : cost - (part - spent);
        long wait = 0;
        for (Iterator<Slice> slices = window.iterator(); lacking > 0 && slices.hasNext(); ) {
            Slice slice = slices.next();
            lacking -= slice.spent;
            wait = slice.startMicros + limit.windowMicros() - nowMicros;
        }
        return wait;
    }

    long windowMicros() {
        return limit.windowMicros();
    }
}
