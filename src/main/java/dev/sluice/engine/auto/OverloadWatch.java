package dev.sluice.engine.auto;

import dev.sluice.support.time.Micros;
import org.jspecify.annotations.Nullable;

/** Looks for signs of overload while there is no limit, and meanwhile learns how a healthy backend behaves. */
final class OverloadWatch {
    /** A backend that answers faster than this is not in trouble, and the latency may well be the node's own. */
    static final long HARMLESS_MICROS = 10 * Micros.MILLI;

    /** Fewer requests at once are never taken for an overload. Without a healthy time to compare with, it takes more. */
    private static final int BUSY = 4;

    private static final int BUSY_FROM_THE_START = 16;
    private static final int PILE_FROM_THE_START = 500;

    enum Finding {
        /** The sample is too short to tell. */
        NOT_YET,
        NO_OVERLOAD,

        /** Latency is high, which may be the backend's own. */
        SLOW,

        /** Latency is high after a surge of requests, which may be a coincidence. */
        SLOW_AFTER_A_SURGE,

        /** Requests come far faster than they are answered. */
        OVERLOAD,

        /** A surge has got hardly any answers. */
        PILE
    }

    private final Knee knee;

    /** The lowest typical latency of a healthy backend, and its latest throughput. They are 0 until they are known. */
    private double calmLatency;

    private double calmThroughput;
    private double smoothedLatency;

    /** The previous sample, if its latency was high. */
    private @Nullable Sample suspect;

    /** Whether requests have come much faster than usual since the backend was last healthy. */
    private boolean surged;

    OverloadWatch(Knee knee) {
        this.knee = knee;
    }

    /** Notices requests that start far faster than they end, without waiting for a whole sample of answers. */
    Finding afterStart(Sample sample, int inFlight) {
        if (sample.started <= Math.max(Sample.ANSWERS, 2 * sample.ended)
                || sample.micros() < Math.max(Sample.MICROS, 3 * knee.latency())) {
            return Finding.NOT_YET;
        } else if (sample.ended >= Sample.FEW_ANSWERS) {
            return sample.started > 4 * sample.ended ? judge(sample, inFlight, true) : Finding.NOT_YET;
        } else if (calmLatency == 0
                ? inFlight < PILE_FROM_THE_START
                : sample.started <= 2 * calmThroughput * sample.micros()) {
            return Finding.NOT_YET;
        }
        suspect = null;
        return Finding.PILE;
    }

    Finding afterEnd(Sample sample, int inFlight) {
        boolean whole = sample.ended >= Sample.ANSWERS;
        return sample.micros() >= Sample.MICROS && (whole || (sample.ended >= Sample.FEW_ANSWERS && suspect == null))
                ? judge(sample, inFlight, whole)
                : Finding.NOT_YET;
    }

    private Finding judge(Sample sample, int inFlight, boolean whole) {
        double latency = sample.typicalLatency();
        boolean slow = latency > Math.max(HARMLESS_MICROS, (whole ? 2 : 4) * calmLatency)
                && inFlight >= BUSY
                && (calmLatency > 0 || sample.meanInFlight() >= BUSY_FROM_THE_START);
        Sample earlier = suspect;
        suspect = null;
        if (!slow && !whole) {
            return Finding.NOT_YET;
        }
        surged = slow && (surged || sample.started > 1.5 * calmThroughput * sample.micros());
        if (!slow) {
            learn(sample, latency);
            return Finding.NO_OVERLOAD;
        } else if (earlier == null || sample.throughput() > 1.25 * earlier.throughput()) {
            // It takes two slow samples in a row, and a backend whose throughput still grows is not yet full.
            suspect = sample;
            return Finding.NO_OVERLOAD;
        }
        // A backend that has only become slower keeps up with its requests, and gets no more of them than before.
        boolean fallsBehind = sample.started > 2 * sample.ended;
        boolean swamped = calmLatency > 0 ? latency > 2.5 * calmLatency && surged : showsGrowingQueue(sample, earlier);
        return fallsBehind ? Finding.OVERLOAD : swamped ? Finding.SLOW_AFTER_A_SURGE : Finding.SLOW;
    }

    /**
     * Whether latency has climbed as it does in a growing queue, which needs no healthy time to compare with. It also
     * climbs while the first long requests end, but then the typical request is far quicker than the mean.
     */
    private static boolean showsGrowingQueue(Sample sample, Sample earlier) {
        return sample.typicalLatency() > Math.max(1.5 * earlier.typicalLatency(), sample.meanLatency() / 2);
    }

    private void learn(Sample sample, double latency) {
        // Only the quickest requests of a growing load have ended, so they say nothing about the usual latency.
        if (sample.started <= 1.5 * sample.ended) {
            smoothedLatency = calmLatency == 0 ? latency : Math.sqrt(smoothedLatency * latency);
            calmLatency = calmLatency == 0 ? latency : Math.min(calmLatency, smoothedLatency);
            calmThroughput = sample.throughput();
            if (latency < 1.25 * calmLatency) {
                knee.onCalm(sample);
            }
        }
    }

    /** Takes this for the backend's own latency, because a limit did not turn out to help. */
    void acceptAsUsual(double latency) {
        calmLatency = latency;
        smoothedLatency = latency;
        surged = false;
    }

    /** Whether a healthy backend might have taken this long. */
    boolean isQuick(long latencyMicros) {
        return latencyMicros <= (calmLatency == 0 ? 5 * HARMLESS_MICROS : Math.max(HARMLESS_MICROS, 2 * calmLatency));
    }
}
