package dev.sluice.rules.limit;

import dev.sluice.support.time.Clock;
import dev.sluice.support.time.Micros;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.zone.ZoneOffsetTransition;

/**
 * Says when fixed windows start: in which time zone, and on which day of the month.
 *
 * @param declared whether the rule has {@code resets}. Only then can the calendar of a counter change.
 */
public record QuotaCalendar(ZoneId zone, int day, boolean declared) {
    /** The calendar of a rule without {@code resets}. */
    public static final QuotaCalendar DEFAULT = new QuotaCalendar(ZoneOffset.UTC, 1, false);

    /** The same periods, for a rule under which a client's calendar can change. */
    public static final QuotaCalendar UTC = new QuotaCalendar(ZoneOffset.UTC, 1, true);

    /** In any time zone, a period that follows the zone starts on a quarter of an hour. */
    public static final long STEP_MICROS = 15 * Micros.MINUTE;

    /** The Unix epoch was a Thursday. */
    private static final long FIRST_MONDAY = 4 * Micros.DAY;

    public QuotaCalendar(ZoneId zone, int day) {
        this(zone, day, true);
    }

    /** Reads what {@link #toString} wrote for a declared calendar. Throws {@link DateTimeException} for any other text. */
    public static QuotaCalendar parse(String text) {
        if (!text.matches("\\S+ ([1-9]|[12]\\d|3[01])")) {
            throw new DateTimeException("This is not a calendar");
        }
        int space = text.indexOf(' ');
        return new QuotaCalendar(ZoneId.of(text.substring(0, space)), Integer.parseInt(text.substring(space + 1)));
    }

    /** Whether a time zone moves this window's periods. Windows that are not whole hours align to the Unix epoch. */
    public static boolean followsZone(long windowMicros) {
        return windowMicros == Limit.MONTH || Limit.isWeeks(windowMicros) || windowMicros % Micros.HOUR == 0;
    }

    /** The period that holds the instant. */
    public Period period(long windowMicros, long atMicros) {
        if (!followsZone(windowMicros) || (!declared && windowMicros % Micros.HOUR == 0)) {
            long start = atMicros - Math.floorMod(atMicros, windowMicros);
            return new Period(start, start + windowMicros, start);
        }
        Instant at = Instant.ofEpochSecond(Math.floorDiv(atMicros, Micros.SECOND));
        long standard = micros(zone.getRules().getStandardOffset(at));
        if (windowMicros == Micros.HOUR) {
            // Following standard time keeps every hour 60 minutes long when the clocks change.
            long start = atMicros - Math.floorMod(atMicros + standard, Micros.HOUR);
            return new Period(start, start + Micros.HOUR, start + Math.floorMod(standard, Micros.HOUR));
        }
        long local = floor(windowMicros, atMicros + micros(zone.getRules().getOffset(at)));
        if (start(windowMicros, local) > atMicros) {
            local = floor(windowMicros, local - 1);
        }
        while (start(windowMicros, next(windowMicros, local)) <= atMicros) {
            local = next(windowMicros, local);
        }
        long shift = windowMicros < Micros.DAY ? standard - Math.floorMod(standard, windowMicros) : 0;
        return new Period(start(windowMicros, local), start(windowMicros, next(windowMicros, local)), local - shift);
    }

    /** The window's length. That of a month, or of a day on which the clocks change, depends on the time. */
    public long lengthMicros(long windowMicros, Clock clock) {
        if (windowMicros % Micros.MILLI == 0 && !declared) {
            return windowMicros;
        }
        Period period = period(windowMicros, clock.wallMicros());
        return period.endMicros() - period.startMicros();
    }

    /** Rounds a time on the wall clock down to the window. A month is rounded to its first day. */
    private static long floor(long windowMicros, long localMicros) {
        if (windowMicros == Limit.MONTH) {
            return date(localMicros).withDayOfMonth(1).toEpochDay() * Micros.DAY;
        }
        return localMicros
                - (Limit.isWeeks(windowMicros)
                        ? Math.floorMod(localMicros - FIRST_MONDAY, windowMicros - 1)
                        : Math.floorMod(localMicros, windowMicros));
    }

    private static long next(long windowMicros, long localMicros) {
        return floor(windowMicros, localMicros + windowMicros);
    }

    /** The first instant at which the wall clock reaches the start of a period. */
    private long start(long windowMicros, long localMicros) {
        long days =
                windowMicros == Limit.MONTH ? Math.min(day, date(localMicros).lengthOfMonth()) - 1 : 0;
        LocalDateTime wall =
                LocalDateTime.ofEpochSecond((localMicros + days * Micros.DAY) / Micros.SECOND, 0, ZoneOffset.UTC);
        ZoneOffsetTransition change = zone.getRules().getTransition(wall);
        return Micros.of(
                change != null && change.isGap()
                        ? change.getInstant()
                        : wall.atZone(zone).toInstant());
    }

    private static LocalDate date(long localMicros) {
        return LocalDate.ofEpochDay(Math.floorDiv(localMicros, Micros.DAY));
    }

    private static long micros(ZoneOffset offset) {
        return offset.getTotalSeconds() * Micros.SECOND;
    }

    @Override
    public String toString() {
        return zone.getId() + " " + day;
    }
}
