package dev.sluice.engine.auto;

import dev.sluice.rules.Rule;
import dev.sluice.rules.limit.Limit;
import dev.sluice.support.time.Micros;
import java.util.function.LongSupplier;

/**
 * Finds how many requests at once a backend can use, from the requests that start and end. It has no clock, thread or
 * randomness of its own, and is not thread-safe.
 *
 * <h2>Design</h2>
 *
 * <p>Up to some number of requests in flight, the <em>knee</em>, a backend's throughput grows with that number. Past it,
 * only latency grows. By Little's law, the knee is the full throughput times the latency of a backend that has no
 * queue. The two cannot be measured at the same time, so they are measured in turn, as BBR does for TCP.
 *
 * <ul>
 *   <li>{@code OPEN} has no limit. High latency is only a suspicion, because the backend may simply have become slower.
 *   <li>{@code DRAINING} follows when a surge piles up with hardly any answers, as it does on a backend that shares its
 *       processors among all requests. It lets the pile shrink, unless quick answers show that the pile does no harm.
 *   <li>{@code PROBING} allows fewer than the knee, to measure the latency without a queue. If throughput does not
 *       fall, the knee was overestimated, and the probe goes lower.
 *   <li>{@code HOLDING} allows a little more than the knee, and measures the full throughput. The limit follows that
 *       throughput up and down, and opens once it no longer holds anyone back.
 * </ul>
 *
 * <p>Nothing is compared with the fastest request, because that makes a limit collapse when requests differ in length.
 * Until an overload is proven, a probe is called off before its queue would refuse anyone.
 *
 * <p>A node that probes alone loses throughput to the other nodes of its backend, and would conclude that it needs
 * more. So probes start at round times of the clock, which all nodes reach together.
 */
final class CapacityFinder {
    private static final int SAMPLES_BETWEEN_PROBES = 6;
    private static final int QUIET_SAMPLES_TO_OPEN = 3;
    private static final int QUICK_ANSWERS_TO_OPEN = 10;

    private enum Phase {
        OPEN,
        DRAINING,
        PROBING,
        HOLDING
    }

    /**
     * How far an overload is from being proven.
     *
     * @param probes how many more probes must leave throughput as it was
     * @param afterSurge whether a surge makes the overload likely enough for a probe to refuse requests meanwhile
     */
    private record Doubt(int probes, boolean afterSurge) {
        static final Doubt NONE = new Doubt(0, false);

        boolean remains() {
            return probes > 0;
        }
    }

    private final Knee knee = new Knee();
    private final OverloadWatch watch = new OverloadWatch(knee);

    private final LongSupplier correction;

    private Phase phase = Phase.OPEN;
    private Sample sample;
    private int inFlight;

    /** The limit rises to its target at once, but falls to it step by step. */
    private double limit = Limit.OPEN;

    private double target = Limit.OPEN;

    private Doubt doubt = Doubt.NONE;

    private int quietSamples;
    private int quickAnswers;
    private long nextProbeMicros;
    private long lastEndMicros;

    /** {@code correction} tells how far the wall clock is ahead of the times that are given here. */
    CapacityFinder(long nowMicros, LongSupplier correction) {
        this.correction = correction;
        sample = new Sample(nowMicros);
    }

    int limit() {
        return (int) limit;
    }

    int inFlight() {
        return inFlight;
    }

    /** Starts a request if there is room for it. */
    boolean tryStart(long nowMicros) {
        sample.advance(nowMicros, inFlight);
        if (inFlight >= limit()) {
            sample.heldBack = true;
            checkProgress(nowMicros);
            return false;
        }
        inFlight++;
        sample.started++;
        if (phase == Phase.OPEN) {
            act(watch.afterStart(sample, inFlight), nowMicros);
        }
        return true;
    }

    /** Takes back the start of a request that never reached the backend. */
    void cancel(long nowMicros) {
        sample.advance(nowMicros, inFlight--);
        sample.started--;
    }

    void onEnd(long nowMicros, long latencyMicros, boolean answered) {
        sample.advance(nowMicros, inFlight--);
        sample.onEnd(latencyMicros, answered);
        lastEndMicros = nowMicros;
        if (phase == Phase.OPEN) {
            act(watch.afterEnd(sample, inFlight), nowMicros);
        } else if (phase == Phase.DRAINING) {
            drain(nowMicros, latencyMicros);
        } else if (limit > target) {
            lower();
            sample = limit > target ? sample : new Sample(nowMicros);
        } else if (isComplete() && phase == Phase.PROBING) {
            endProbe(nowMicros);
        } else if (isComplete()) {
            follow(nowMicros);
        }
    }

    /**
     * Calls off a limit that is still in doubt if its queue is half full, or has used half of its time. A queue counts as
     * at least the usual one, because a smaller one would call off every probe.
     */
    void onQueue(long nowMicros, int waiting, Rule.Queue queue) {
        double room = Math.min(
                Math.max(queue.size(), Rule.Queue.OF_AUTO.size()),
                knee.throughput() * Math.max(queue.waitMicros(), Rule.Queue.OF_AUTO.waitMicros()));
        if (phase != Phase.OPEN && doubt.remains() && !doubt.afterSurge() && waiting > room / 2) {
            open(nowMicros);
        }
    }

    private void act(OverloadWatch.Finding finding, long nowMicros) {
        switch (finding) {
            case NOT_YET -> {}
            case NO_OVERLOAD -> sample = new Sample(nowMicros);
            case PILE -> {
                phase = Phase.DRAINING;
                limit = inFlight;
                target = Math.max(1, limit / 4);
                lastEndMicros = nowMicros;
                quickAnswers = 0;
                // Without a healthy time to compare with, the backend may only be slow.
                doubt = knee.latency() == 0 ? new Doubt(1, true) : Doubt.NONE;
            }
            case SLOW, SLOW_AFTER_A_SURGE, OVERLOAD -> {
                boolean afterSurge = finding == OverloadWatch.Finding.SLOW_AFTER_A_SURGE;
                doubt = finding == OverloadWatch.Finding.OVERLOAD ? Doubt.NONE : new Doubt(2, afterSurge);
                limit = inFlight + 1;
                firstProbe(nowMicros);
            }
        }
    }

    /** Lowers the limit by one for every second answer, so that polite clients are still served meanwhile. */
    private void lower() {
        limit = Math.max(target, Math.min(limit, inFlight + 1) - 0.5);
    }

    private void drain(long nowMicros, long latencyMicros) {
        if (doubt.remains() && sample.ended == Sample.FEW_ANSWERS && sample.keepsUp()) {
            knee.onOverload(sample, inFlight);
            open(nowMicros);
        } else if (!watch.isQuick(latencyMicros)) {
            quickAnswers = 0;
            lower();
            if (limit <= target) {
                firstProbe(nowMicros);
            }
        } else if (++quickAnswers == QUICK_ANSWERS_TO_OPEN) {
            open(nowMicros);
        }
    }

    private void firstProbe(long nowMicros) {
        knee.onOverload(sample, inFlight);
        enter(Phase.PROBING, nowMicros, doubt.probes() > 1 ? limit / 2 : Math.min(knee.firstGuess(), limit / 2));
    }

    private void endProbe(long nowMicros) {
        double lower = knee.afterProbe(sample, limit, doubt.remains());
        if (lower < limit) {
            doubt = doubt.remains() ? new Doubt(doubt.probes() - 1, doubt.afterSurge()) : doubt;
            enter(Phase.PROBING, nowMicros, lower);
        } else {
            hold(nowMicros);
        }
    }

    private void hold(long nowMicros) {
        enter(Phase.HOLDING, nowMicros, knee.afterProbes());
        // The period is a power of two, so that nodes whose samples differ in length still share most of their probes.
        long period = 2 * Long.highestOneBit((long) (SAMPLES_BETWEEN_PROBES * answersNeeded() / knee.throughput()) + 1);
        long earliest = nowMicros + period / 2;
        nextProbeMicros = earliest + period - Math.floorMod(earliest + correction.getAsLong(), period);
        quietSamples = 0;
    }

    private void follow(long nowMicros) {
        if (sample.heldBack) {
            quietSamples = 0;
            double next = knee.afterHolding(sample, limit);
            // After a steep fall, either capacity has shrunk or each request takes longer. Only a probe can tell which.
            if (next < Knee.STEEP_FALL * limit) {
                enter(Phase.PROBING, nowMicros, Math.max(limit / 3, knee.below(limit)));
            } else {
                enter(Phase.HOLDING, nowMicros, next);
            }
        } else if (++quietSamples >= QUIET_SAMPLES_TO_OPEN || doubt.remains()) {
            open(nowMicros);
        } else {
            sample = new Sample(nowMicros);
        }
    }

    /** Acts on what no answer would show, while a request is being held back. */
    private void checkProgress(long nowMicros) {
        long silence = nowMicros - lastEndMicros;
        if (phase == Phase.DRAINING && silence > Micros.SECOND) {
            // The next request goes to a client with few slots, and shows whether the backend can still answer quickly.
            lastEndMicros = nowMicros;
            limit = inFlight + 1;
        } else if (phase == Phase.PROBING && hasCollapsed(silence)) {
            knee.afterFailedProbe(sample, doubt.remains());
            hold(nowMicros);
        } else if (phase == Phase.HOLDING && silence > Math.max(Micros.SECOND, 4 * knee.latency())) {
            // Stuck requests have taken every slot. They say nothing about what the backend can do for others.
            lastEndMicros = nowMicros;
            enter(Phase.HOLDING, nowMicros, 2 * limit);
        } else if (phase == Phase.HOLDING && nowMicros >= nextProbeMicros && limit <= target && sample.ended > 0) {
            enter(Phase.PROBING, nowMicros, knee.below(limit));
        }
    }

    /** Whether a probe has cost so much throughput that its end is not worth waiting for. */
    private boolean hasCollapsed(long silenceMicros) {
        double enough = (doubt.remains() ? Sample.FEW_ANSWERS : 2 * Sample.ANSWERS) + 2.0 * inFlight;
        if (!doubt.remains() && limit > target) {
            // The backend is still working off its overload, which may take long but must not stop altogether.
            return knee.throughput() * silenceMicros > enough;
        }
        double expected = knee.throughput() * sample.micros();
        return expected > enough && sample.done < expected / 3;
    }

    private void open(long nowMicros) {
        if (doubt.remains()) {
            watch.acceptAsUsual(knee.typicalLatency());
        }
        enter(Phase.OPEN, nowMicros, Limit.OPEN);
    }

    private void enter(Phase next, long nowMicros, double allowed) {
        phase = next;
        target = Math.max(1, Math.min(Math.rint(allowed), Limit.OPEN));
        limit = Math.max(limit, target);
        sample = new Sample(nowMicros);
    }

    /** A sample has whole rounds of answers, because requests of equal length tend to end together. */
    private double answersNeeded() {
        double rounds = Math.ceil(Math.max(Sample.ANSWERS, knee.throughput() * Sample.MICROS) / target);
        return target * Math.max(rounds, phase == Phase.HOLDING ? 2 : 1);
    }

    private boolean isComplete() {
        return sample.ended >= answersNeeded() || (!sample.heldBack && sample.micros() > 8 * Sample.MICROS);
    }
}
