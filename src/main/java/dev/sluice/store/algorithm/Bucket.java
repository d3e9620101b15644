package dev.sluice.store.algorithm;

import dev.sluice.rules.limit.Limit;
import dev.sluice.support.time.Micros;
import java.math.BigInteger;

/**
 * One token bucket, stored as its deficit, which is how many tokens it lacks: {@code tokens + fraction / window}.
 *
 * <p>Each microsecond takes {@code count} off the fraction, so refilling is exact. Under 3 in 10 s, a bucket that lacks
 * 1 token lacks 7,000,000 / 10,000,000 a second later.
 */
record Bucket(Limit limit, long tokens, long fraction) {
    /** The cap on debt from forced charges. Repaying it takes far longer than any wait that is reported. */
    static final long MAX_TOKENS = 1_000_000 * Limit.MAX_COUNT;

    /** Returns the deficit after this much time, rounded up to whole tokens. */
    long lackAfter(long micros) {
        // Subtract the refill minus the fraction, rounded down. Adding one window keeps the dividend from going
        // negative, and the + 1 compensates for that.
        long window = limit.windowMicros();
        return Math.max(0, tokens + 1 - divide(micros, limit.count(), window - fraction, window));
    }

    Bucket after(long micros) {
        long lack = lackAfter(micros);
        if (lack == 0) {
            return new Bucket(limit, 0, 0);
        }
        // The products may wrap, but their difference is less than one window, so it comes out right.
        long surplus = micros * limit.count() - fraction - (tokens - lack) * limit.windowMicros();
        return surplus == 0 ? new Bucket(limit, lack, 0) : new Bucket(limit, lack - 1, limit.windowMicros() - surplus);
    }

    /** Returns how long until the deficit is at most {@code lack}. */
    long microsUntil(long lack) {
        if (tokens < lack || limit.count() == 0) {
            return 0;
        }
        long micros = divide(tokens - lack, limit.windowMicros(), fraction + limit.count() - 1, limit.count());
        return Math.min(micros, Micros.CENTURY);
    }

    Bucket plus(long cost) {
        return tokens + cost < 0
                ? new Bucket(limit, 0, 0)
                : new Bucket(limit, Math.min(tokens + cost, MAX_TOKENS), fraction);
    }

    /** Charges a bucket whose limit did not apply to the request. This can empty it, but not put it in debt. */
    Bucket plusAtMostEmpty(long cost) {
        if (tokens >= limit.burst()) {
            return this;
        }
        return tokens + cost >= limit.burst() ? new Bucket(limit, limit.burst(), 0) : plus(cost);
    }

    /**
     * Returns the deficit to carry over to a bucket for another limit. It is capped at that limit's burst, plus any
     * debt that forced charges left in this bucket.
     */
    long lackUnder(Limit other) {
        long lack = lackAfter(0);
        return Math.min(lack, other.burst() + Math.max(0, lack - limit.burst()));
    }

    /** {@code (a * b + c) / divisor} for operands that are not negative, capped well short of overflow. */
    private static long divide(long a, long b, long c, long divisor) {
        long product = a * b;
        if (Math.multiplyHigh(a, b) == 0 && product >>> 62 == 0) {
            return (product + c) / divisor;
        }
        return BigInteger.valueOf(a)
                .multiply(BigInteger.valueOf(b))
                .add(BigInteger.valueOf(c))
                .divide(BigInteger.valueOf(divisor))
                .min(BigInteger.valueOf(Long.MAX_VALUE / 2))
                .longValue();
    }
}
