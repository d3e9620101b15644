package dev.sluice.rules.limit;

import dev.sluice.support.time.Micros;
import java.util.function.LongFunction;

/**
 * At most {@code count} in a window.
 *
 * @param burst the most that can be spent at once: the count, unless a token bucket says otherwise
 */
public record Limit(long count, long windowMicros, long burst) {
    public static final long MAX_COUNT = 1_000_000_000;
    /** A fixed window that counts money may have this count, which is a million dollars. */
    public static final long MAX_BUDGET = 1_000 * MAX_COUNT;

    /** The count of an automatic limit while it holds nobody back. */
    public static final int OPEN = (int) MAX_COUNT;

    public static final long MAX_WINDOW = 366 * Micros.DAY;

    /**
     * Stands for the calendar month. No window that can be typed has this length, yet it sorts and expires like one.
     */
    public static final long MONTH = 31 * Micros.DAY + 1;

    /** Stands for a week that starts on Monday, in the same way. Several weeks are also one microsecond too long. */
    public static final long WEEK = 7 * Micros.DAY + 1;

    public Limit(long count, long windowMicros) {
        this(count, windowMicros, count);
    }

    /** Whether a rule could have this limit. Check that of any limit that was read from a permit or a store. */
    public boolean isWithin(long maxCount) {
        return Math.min(count, burst) >= 0
                && Math.max(count, burst) <= maxCount
                && windowMicros >= 1
                && windowMicros <= MAX_WINDOW;
    }

    /** A node's share of the limit. It is rounded down, but is at least 1 of a limit above 0. */
    public Limit scaled(double share) {
        return new Limit(part(count, share), windowMicros, part(burst, share));
    }

    /** The small addition keeps 0.29 of 100 from becoming 28. */
    private static long part(long whole, double share) {
        return whole == 0 ? 0 : Math.max(1, (long) (whole * share + 1e-6));
    }

    public static boolean isWeeks(long windowMicros) {
        return windowMicros % (WEEK - 1) == 1 && windowMicros >= WEEK;
    }

    /** The window in its largest whole unit, such as {@code 10s} or {@code 1m}. */
    public static String windowName(long windowMicros) {
        if (windowMicros == MONTH) {
            return "month";
        } else if (isWeeks(windowMicros)) {
            return windowMicros == WEEK ? "week" : windowMicros / (WEEK - 1) + "w";
        } else if (windowMicros % Micros.DAY == 0) {
            return windowMicros / Micros.DAY + "d";
        } else if (windowMicros % Micros.HOUR == 0) {
            return windowMicros / Micros.HOUR + "h";
        } else if (windowMicros % Micros.MINUTE == 0) {
            return windowMicros / Micros.MINUTE + "m";
        } else if (windowMicros % Micros.SECOND == 0) {
            return windowMicros / Micros.SECOND + "s";
        }
        return windowMicros / Micros.MILLI + "ms";
    }

    public String describe(LongFunction<String> amount) {
        return amount.apply(count) + "/" + windowName(windowMicros)
                + (burst == count ? "" : " burst " + amount.apply(burst));
    }

    @Override
    public String toString() {
        return describe(Long::toString);
    }
}
