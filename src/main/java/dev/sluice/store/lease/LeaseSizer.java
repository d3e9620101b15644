package dev.sluice.store.lease;

import dev.sluice.rules.limit.Limit;
import dev.sluice.support.time.Micros;
import java.util.List;

/** Sizes a lease from the node's demand and its round-trip time to the store. It is not thread-safe. */
final class LeaseSizer {
    /**
     * A batch is meant to last one period. A token counts against the limit from when it is lent, so holding tokens for
     * a twenty-fifth of the window wastes about 4% of the limit.
     */
    static final int PERIODS_PER_WINDOW = 25;

    /** Four calls a second cost the store next to nothing, and a longer period would follow demand more slowly. */
    private static final long MAX_PERIOD = 250 * Micros.MILLI;

    /** One node never holds more than a third of a limit, so that a surge on it leaves tokens for the others. */
    private static final int MAX_STOCK_DIVISOR = 3;

    /** Covers the delay of timers when the period and the round trip are both tiny. */
    private static final long TIMER_SLACK = 10 * Micros.MILLI;

    /** Caps the estimate of missed demand at this many stocks, because a small stock can run out at once by chance. */
    private static final int MAX_STOCKS_MISSED = 16;

    private final long periodMicros;
    private final List<Limit> limits;
    private long roundTripMicros;
    private long lastMicros;
    private double batch;
    private double missed;
    private boolean wasDry;
    private long takenAtRefill;
    private long refillMicros;

    LeaseSizer(List<Limit> limits, long nowMicros) {
        periodMicros = periodMicros(limits);
        this.limits = limits;
        lastMicros = nowMicros - periodMicros;
    }

    static long periodMicros(List<Limit> limits) {
        long period = MAX_PERIOD;
        for (Limit limit : limits) {
            period = Math.min(period, limit.windowMicros() / PERIODS_PER_WINDOW);
        }
        return period;
    }

    static long smallestCount(List<Limit> limits) {
        long count = Long.MAX_VALUE;
        for (Limit limit : limits) {
            count = Math.min(count, limit.count());
        }
        return count;
    }

    /** Records the demand since the previous call. The batch size rises at once, and a short lull at most halves it. */
    void observe(long demand, long nowMicros) {
        double seen = (demand + missed) * horizonMicros() / Math.max(nowMicros - lastMicros, horizonMicros() / 2 + 1);
        batch = nowMicros - lastMicros > lifeMicros() ? seen : Math.max(seen, (batch + seen) / 2);
        lastMicros = nowMicros;
        missed = 0;
    }

    /** Notes how many of the lease's tokens are taken after a refill, and whether requests had waited for it. */
    void observeRefill(long taken, boolean awaited, long nowMicros) {
        takenAtRefill = taken;
        wasDry = awaited;
        refillMicros = nowMicros;
    }

    /**
     * Estimates the demand that was missed while the node had no tokens. Clients that wait for an answer send nothing
     * more, so the estimate comes from how fast the last stock was spent. It is 0 if the node ran out only once,
     * because that may have been a single burst.
     */
    void observeDrySpell(long taken, long waiting, long fromMicros, long nowMicros) {
        double stocks = (double) (nowMicros - fromMicros) / Math.max(1, fromMicros - refillMicros);
        missed = wasDry ? Math.max(0, (taken - takenAtRefill) * Math.min(stocks, MAX_STOCKS_MISSED) - waiting) : 0;
    }

    /**
     * Updates the round-trip estimate. It rises at once and falls slowly, because running out of tokens costs more than
     * holding a few too many.
     */
    void observeRoundTrip(long micros) {
        roundTripMicros = Math.max(micros, (3 * roundTripMicros + micros) / 4);
    }

    double demandPerMicro() {
        return batch / horizonMicros();
    }

    /** How many tokens the node should have after a refill. */
    long stock() {
        return Math.min(maxStock(), (long) batch + reserve());
    }

    /**
     * Returns the most tokens that a node may hold. If it crashes, they count as spent for a whole window, so the cap
     * is what the limit allows in the time of ten batches. That is little for a long window, so the cap is at least 1%
     * of the limit.
     */
    private long maxStock() {
        long most = Long.MAX_VALUE;
        for (Limit limit : limits) {
            double part = Math.max(0.01, 10.0 * horizonMicros() / limit.windowMicros());
            most = Math.min(most, Math.min(limit.count() / MAX_STOCK_DIVISOR, (long) Math.ceil(part * limit.count())));
        }
        return most;
    }

    /**
     * A refill starts when only this many tokens are left. They cover one and a half round trips, plus a quarter of a
     * batch for demand that arrives unevenly.
     */
    long reserve() {
        return Math.min(maxStock() / 2, (long) (batch * (0.25 + 1.5 * roundTripMicros / horizonMicros())));
    }

    /** How long a batch is meant to last. It outlasts a round trip, since only one call is under way at a time. */
    long horizonMicros() {
        return Math.max(periodMicros, roundTripMicros * 5 / 4);
    }

    /**
     * How long until a slowly spent batch is renewed anyway, early enough for the reply to arrive before it expires.
     */
    long renewalMicros() {
        return horizonMicros() * 3 / 2;
    }

    /** How long tokens may be spent, from when they were asked for. This allows for demand that falls by half. */
    long lifeMicros() {
        return 2 * horizonMicros() + 2 * roundTripMicros + TIMER_SLACK;
    }

    /** How long to wait before asking the store again after it had too few tokens. */
    long pauseMicros() {
        return Math.max(1, periodMicros - roundTripMicros);
    }
}
