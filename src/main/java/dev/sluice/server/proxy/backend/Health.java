package dev.sluice.server.proxy.backend;

import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * Whether one backend is fit for requests. One that keeps failing is left out for a growing time, and is then tried
 * with a single request.
 */
final class Health {
    private static final int FAILURES_IN_A_ROW = 3;
    private static final long FIRST_PAUSE_NANOS = TimeUnit.SECONDS.toNanos(2);
    private static final long LONGEST_PAUSE_NANOS = TimeUnit.SECONDS.toNanos(32);

    private static final long SILENCE_NANOS = TimeUnit.SECONDS.toNanos(10);

    /** This is volatile so that a healthy backend's requests take no lock. */
    private volatile int failures;

    /** How many clients have given up on the backend since its last answer, and when the first of them asked. */
    private volatile int givenUp;

    private long unansweredSinceNanos;
    private long leftOutSinceNanos;
    private long pauseNanos;
    private long nextTrialNanos;

    boolean isLeftOut() {
        return failures >= FAILURES_IN_A_ROW;
    }

    boolean isWell() {
        return failures == 0;
    }

    synchronized void onGivenUp(long sentNanos) {
        unansweredSinceNanos = givenUp == 0 ? sentNanos : unansweredSinceNanos;
        givenUp = Math.min(FAILURES_IN_A_ROW, givenUp + 1);
    }

    /** Whether the backend seems to hang. It may never time out, if its clients are less patient than Sluice. */
    boolean hangs(long nowNanos) {
        if (givenUp < FAILURES_IN_A_ROW) {
            return false;
        }
        synchronized (this) {
            return nowNanos - unansweredSinceNanos > SILENCE_NANOS;
        }
    }

    /** Returns true for the one request that is to try the backend again. If that never reports, another follows it. */
    synchronized boolean claimTrial(long nowNanos, long patienceNanos) {
        boolean due = isLeftOut() && nowNanos - nextTrialNanos >= 0;
        nextTrialNanos = due ? nowNanos + Math.min(patienceNanos, LONGEST_PAUSE_NANOS) : nextTrialNanos;
        return due;
    }

    /** Returns whether this has taken the backend back into use. */
    boolean onSuccess(long sentNanos) {
        if (failures == 0 && givenUp == 0) {
            return false;
        }
        synchronized (this) {
            givenUp = 0;
            boolean recovers = isLeftOut() && !isOutdated(sentNanos);
            failures = isLeftOut() && !recovers ? failures : 0;
            return recovers;
        }
    }

    /**
     * Returns whether this has left the backend out, which a {@code grave} failure does at once. The pause grows only
     * while another backend is well, so that all come back soon after an outage that they shared.
     */
    synchronized boolean onFailure(long sentNanos, long nowNanos, boolean grave, List<Health> others) {
        boolean wasLeftOut = isLeftOut();
        if (wasLeftOut && isOutdated(sentNanos)) {
            return false;
        }
        boolean othersAreWell = others.stream().anyMatch(Health::isWell);
        boolean isLast = !wasLeftOut && others.stream().allMatch(Health::isLeftOut);
        failures = grave ? FAILURES_IN_A_ROW : Math.min(FAILURES_IN_A_ROW - (isLast ? 1 : 0), failures + 1);
        givenUp = grave ? 0 : givenUp;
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
