package dev.sluice.core;

import java.time.LocalDate;

/**
 * At most {@code count} in a window.
 *
 * @param burst the most that can be spent at once: the count, unless a token bucket says otherwise
 */
public record Limit(long count, long windowMicros, long burst) {
    public static final long MAX_COUNT = 1_000_000_000;
    public static final long MAX_WINDOW = 366 * Micros.DAY;

    /**
     * Stands for the calendar month. No window that can be typed has this length, yet it sorts and expires like one.
     */
    public static final long MONTH = 31 * Micros.DAY + 1;

    public Limit(long count, long windowMicros) {
        this(count, windowMicros, count);
    }

    /** A node's share of the limit. It is rounded down, but is at least 1 of a limit above 0. */
    public Limit scaled(double share) {
        return new Limit(part(count, share), windowMicros, part(burst, share));
    }

    /** The small addition keeps 0.29 of 100 from becoming 28. */
    private static long part(long whole, double share) {
        return whole == 0 ? 0 : Math.max(1, (long) (whole * share + 1e-6));
    }

    /** When the fixed window that holds the instant began. */
    public static long periodStart(long windowMicros, long atMicros) {
        if (windowMicros != MONTH) {
            return atMicros - Math.floorMod(atMicros, windowMicros);
        }
        return day(atMicros).withDayOfMonth(1).toEpochDay() * Micros.DAY;
    }

    /** When the fixed window that holds the instant ends. */
    public static long periodEnd(long windowMicros, long atMicros) {
        return periodStart(windowMicros, atMicros) + periodLength(windowMicros, atMicros);
    }

    /** The window's length, which for a month depends on the time. */
    public long lengthMicros(Clock clock) {
        return windowMicros == MONTH ? periodLength(MONTH, clock.nowMicros()) : windowMicros;
    }

    private static long periodLength(long windowMicros, long atMicros) {
        return windowMicros == MONTH ? day(atMicros).lengthOfMonth() * Micros.DAY : windowMicros;
    }

    private static LocalDate day(long atMicros) {
        return LocalDate.ofEpochDay(Math.floorDiv(atMicros, Micros.DAY));
    }

    /** The window in its largest whole unit, such as {@code 10s} or {@code 1m}. */
    public static String windowName(long windowMicros) {
        if (windowMicros == MONTH) {
            return "month";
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

    @Override
    public String toString() {
        return count + "/" + windowName(windowMicros) + (burst == count ? "" : " burst " + burst);
    }
}
