package dev.sluice.engine.auto;

/**
 * Estimates the number of requests at once beyond which a backend gets no more done, and chooses limits around it. The
 * factors here balance each other, so run {@code OverloadSimulationTest} with many seeds after changing one.
 */
final class Knee {
    /** The limit, as a multiple of the knee, while holding and while probing. */
    private static final double ABOVE = 1.12;

    private static final double BELOW = 0.75;

    /** A throughput or a limit that changes by one of these factors has really changed, and is not merely noisy. */
    static final double STEEP_FALL = 0.65;

    private static final double STEEP_RISE = 1.2;

    /** A latency that changes by more than this factor has really changed. */
    private static final double LARGE_CHANGE = 1.8;

    // How much one sample may raise the unqueued latency. The likelier it is to have had a queue, the less it may.
    private static final double ANY_GROWTH = Double.MAX_VALUE;
    private static final double USUAL_GROWTH = 1.6;
    private static final double WARY_GROWTH = 1.2;
    private static final double LEAST_GROWTH = 1.05;

    /** No latency counts as less than this, so that a very fast backend is not given a needlessly small limit. */
    private static final double LEAST_LATENCY = OverloadWatch.HARMLESS_MICROS / 3.0;

    /** The mean and the typical latency of the backend without a queue. They are 0 until they are known. */
    private double unqueuedMean;

    private double unqueuedTypical;

    /** The backend's full throughput, and the requests in flight when that was last seen. */
    private double throughput;

    private double fullInFlight;

    /** The typical latency of the latest sample. */
    private double typical;

    /** How many samples in a row have shown no queue at the backend, although requests were held back. */
    private int roomySamples;

    /** How many probes in a row have found the backend far slower than it was. One alone may be another node's doing. */
    private int slowProbes;

    double throughput() {
        return throughput;
    }

    double latency() {
        return unqueuedMean;
    }

    double typicalLatency() {
        return typical;
    }

    private double knee() {
        return throughput * Math.max(unqueuedMean, LEAST_LATENCY);
    }

    /** The extra slot lets a small limit grow, and evens out the shares of several nodes. */
    private double above() {
        return ABOVE * knee() + 1;
    }

    /** Returns the limit for a probe that starts from this one. */
    double below(double limit) {
        return BELOW * Math.min(knee(), limit / ABOVE);
    }

    /** Returns the limit for the first probe of a proven overload. One that is too low is quicker to correct. */
    double firstGuess() {
        return unqueuedMean > 0 ? BELOW * knee() : throughput * typical / 2;
    }

    void onCalm(Sample sample) {
        learnUnqueued(sample, ANY_GROWTH);
    }

    void onOverload(Sample sample, int inFlight) {
        throughput = sample.throughput();
        fullInFlight = inFlight;
        typical = sample.typicalLatency();
        roomySamples = 0;
    }

    /** Learns from a probe. Returns a lower limit to try if the backend was still full, and otherwise the same one. */
    double afterProbe(Sample probe, double limit, boolean inDoubt) {
        double cut = probe.meanInFlight() / fullInFlight;
        double kept = probe.throughput() / throughput;
        double keptIfNotFull = Math.max(cut, unqueuedMean == 0 ? 0 : Math.min(BELOW, probe.meanInFlight() / knee()));
        // Just after a deep cut the long requests are left over, which lowers throughput for a while but not latency.
        boolean faster =
                cut < 0.6 && probe.typicalLatency() < 0.7 * typical && probe.meanLatency() > 1.3 * unqueuedMean;
        boolean stillFull = probe.heldBack && limit >= 2 && (faster || kept > (1 + keptIfNotFull) / 2);
        // A latency that fell with the limit may still have a queue in it, which other nodes may be filling.
        boolean fell = cut < 0.9 * kept || probe.typicalLatency() < 0.75 * typical;
        slowProbes = !stillFull && probe.meanLatency() > LARGE_CHANGE * unqueuedMean ? slowProbes + 1 : 0;
        double growth = fell ? WARY_GROWTH : USUAL_GROWTH;
        learnUnqueued(probe, slowProbes >= 2 || (inDoubt && !fell) ? ANY_GROWTH : growth);
        typical = probe.typicalLatency();
        if (!stillFull) {
            return limit;
        }
        throughput = Math.max(probe.throughput(), (throughput + probe.throughput()) / 2);
        fullInFlight = probe.meanInFlight();
        return limit * (cut < 0.55 ? 0.5 : 0.7);
    }

    /** Learns from a probe that was called off, and whose few answers are therefore trusted only if nothing else is. */
    void afterFailedProbe(Sample probe, boolean inDoubt) {
        slowProbes++;
        unqueuedMean = blend(unqueuedMean, probe.meanLatency(), inDoubt || slowProbes >= 2 ? ANY_GROWTH : LEAST_GROWTH);
    }

    /** Returns the limit to hold once the probes have ended. */
    double afterProbes() {
        return Math.min(above(), 2 * fullInFlight + 1);
    }

    /** Learns from a sample in which this limit held requests back, and returns the next limit. */
    double afterHolding(Sample sample, double limit) {
        typical = sample.typicalLatency();
        boolean roomy = sample.meanLatency() < 1.05 * unqueuedMean && typical < 1.25 * unqueuedTypical;
        roomySamples = roomy ? roomySamples + 1 : 0;
        if (typical < 1.2 * unqueuedTypical && sample.meanLatency() > 1.25 * unqueuedMean) {
            // Typical requests are as quick as in a probe, so there is no queue, and the mean was underestimated.
            unqueuedMean = blend(unqueuedMean, sample.meanLatency(), USUAL_GROWTH);
        }
        double now = sample.throughput();
        throughput = now > STEEP_RISE * throughput || now < STEEP_FALL * throughput ? now : (now + throughput) / 2;
        fullInFlight = sample.meanInFlight();
        // A small fall is ignored, or the node with the lowest estimate would lose all its share to the others.
        double steady = above() < 0.85 * limit ? above() : Math.max(limit, above());
        double next = roomySamples >= 2 ? 1.3 * above() : steady;
        // Among requests of mixed length, a queue shows in the typical latency long before it shows in the mean.
        return typical > 1.9 * Math.max(unqueuedTypical, LEAST_LATENCY) ? Math.min(next, 0.92 * limit) : next;
    }

    private void learnUnqueued(Sample sample, double mostGrowth) {
        unqueuedMean = blend(unqueuedMean, sample.meanLatency(), mostGrowth);
        unqueuedTypical = blend(unqueuedTypical, sample.typicalLatency(), mostGrowth);
    }

    /** Smooths out the noise in a series of measurements, but follows a large change at once. */
    private static double blend(double before, double measured, double mostGrowth) {
        double now = before == 0 ? measured : Math.min(measured, mostGrowth * before);
        return now > LARGE_CHANGE * before || now < before / LARGE_CHANGE ? now : 0.65 * before + 0.35 * now;
    }
}
