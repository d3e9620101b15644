package dev.sluice.server.proxy.backend;

import java.util.concurrent.TimeUnit;

/**
 * Whether one backend is fit for requests. One that keeps failing is left out for a growing time, and is then tried
 * with a single request.
 */
final class Health {
    private static final int FAILURES_IN_A_ROW = 3;
    private static final long FIRST_PAUSE_NANOS = TimeUnit.SECONDS.toNanos(2);
    private static final long LONGEST_PAUSE_NANOS = TimeUnit.SECONDS.toNanos(32);

    /** This is volatile so that a healthy backend's requests take no lock. */
    private volatile int failures;

    private long leftOutSinceNanos;
    private long pauseNanos;
    private long nextTrialNanos;

    boolean isLeftOut() {
        return failures >= FAILURES_IN_A_ROW;
    }

    /** Returns true for the one request that is to try the backend again. If that never reports, another follows it. */
    synchronized boolean claimTrial(long nowNanos, long patienceNanos) {
        boolean due = isLeftOut() && nowNanos - nextTrialNanos >= 0;
        nextTrialNanos = due ? nowNanos + patienceNanos : nextTrialNanos;
        return due;
    }

    /** Returns whether this has taken the backend back into use. */
    boolean onSuccess(long sentNanos) {
        if (failures == 0) {
            return false;
        }
        synchronized (this) {
            boolean recovers = isLeftOut() && !isOutdated(sentNanos);
            failures = isLeftOut() && !recovers ? failures : 0;
            return recovers;
        }
    }

    /**
     * Returns whether this has left the backend out. The pause grows only while others are well, so that all backends
     * come back soon after an outage that they shared.
     */
    synchronized boolean onFailure(long sentNanos, long nowNanos, boolean unreachable, boolean othersAreWell) {
        boolean wasLeftOut = isLeftOut();
        if (wasLeftOut && isOutdated(sentNanos)) {
            return false;
        }
        failures = unreachable ? FAILURES_IN_A_ROW : Math.min(FAILURES_IN_A_ROW, failures + 1);
        if (isLeftOut()) {
            pauseNanos =
                    wasLeftOut && othersAreWell ? Math.min(2 * pauseNanos, LONGEST_PAUSE_NANOS) : FIRST_PAUSE_NANOS;
            leftOutSinceNanos = nowNanos;
            nextTrialNanos = nowNanos + pauseNanos;
        }
        return isLeftOut() && !wasLeftOut;
    }

    /** A request that was sent before the backend was left out says nothing about how it is now. */
    private boolean isOutdated(long sentNanos) {
        return sentNanos - leftOutSinceNanos < 0;
    }
}
