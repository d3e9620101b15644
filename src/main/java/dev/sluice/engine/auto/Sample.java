package dev.sluice.engine.auto;

import dev.sluice.support.time.Micros;

/** What the requests under one automatic limit did during a stretch of time. */
final class Sample {
    /** With requests of very mixed length, this many answers measure throughput to about 13%. */
    static final int ANSWERS = 120;

    /** This many are enough to notice a gross change. */
    static final int FEW_ANSWERS = 30;

    /** A sample lasts at least this long, so that one pause of a fast backend does not fill it. */
    static final long MICROS = 250 * Micros.MILLI;

    private final long startMicros;

    int started;
    int ended;

    /** How many of the requests that ended got an answer that was not a server's error. */
    int done;

    /** Whether the limit has kept a request from starting. */
    boolean heldBack;

    private long lastMicros;
    private long firstEndMicros;
    private double busyMicros;
    private double logLatencies;

    Sample(long startMicros) {
        this.startMicros = startMicros;
        this.lastMicros = startMicros;
    }

    /** Notes that this many requests have been in flight since the previous call. */
    void advance(long nowMicros, int inFlight) {
        busyMicros += (double) inFlight * (nowMicros - lastMicros);
        lastMicros = nowMicros;
    }

    void onEnd(long latencyMicros, boolean answered) {
        firstEndMicros = ended++ == 0 ? lastMicros : firstEndMicros;
        // A client can make requests fail at once by hanging up, which must not make the backend look quick.
        if (answered) {
            done++;
            logLatencies += Math.log((double) Math.max(1, latencyMicros));
        }
    }

    /** Whether requests have been ending, since the first one did, at least half as fast as they began before that. */
    boolean keepsUp() {
        return 2.0 * ended * (firstEndMicros - startMicros) > (double) started * (lastMicros - firstEndMicros);
    }

    long micros() {
        return Math.max(1, lastMicros - startMicros);
    }

    /** Returns the answers in each microsecond. */
    double throughput() {
        return (double) Math.max(1, done) / micros();
    }

    double meanInFlight() {
        return busyMicros / micros();
    }

    /** Returns the mean latency by Little's law, which also takes in the requests that have not ended. */
    double meanLatency() {
        return meanInFlight() / throughput();
    }

    /** Returns the geometric mean of the latencies, which a few very slow requests hardly move. */
    double typicalLatency() {
        return done == 0 ? meanLatency() : Math.exp(logLatencies / done);
    }
}
