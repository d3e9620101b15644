package dev.sluice.support.time;

import java.time.Instant;

/** Durations in microseconds, the one unit of time inside Sluice. */
public final class Micros {
    public static final long MILLI = 1_000;
    public static final long SECOND = 1_000 * MILLI;
    public static final long MINUTE = 60 * SECOND;
    public static final long HOUR = 60 * MINUTE;
    public static final long DAY = 24 * HOUR;

    /** The longest wait that is ever reported. A century from now is still exact in Lua's doubles. */
    public static final long CENTURY = 36_500 * DAY;

    /** The wait of a cost that can never fit. */
    public static final long NEVER = Long.MAX_VALUE;

    private Micros() {}

    public static long ceilMillis(long micros) {
        return -Math.floorDiv(-micros, MILLI);
    }

    public static long ceilSeconds(long micros) {
        return -Math.floorDiv(-micros, SECOND);
    }

    public static long of(Instant instant) {
        return instant.getEpochSecond() * SECOND + instant.getNano() / 1_000;
    }
}
