package dev.sluice.rules;

import dev.sluice.rules.limit.QuotaCalendar;
import dev.sluice.rules.request.CaseFolding;
import dev.sluice.rules.request.Request;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A rule's {@code resets}: a calendar, of which a request's attributes may supply the time zone or the day.
 *
 * @param calendar has the values for a request that lacks those attributes
 */
public record Resets(
        QuotaCalendar calendar,
        @Nullable String zoneFrom,
        @Nullable String dayFrom) {
    public static final Resets NONE = new Resets(QuotaCalendar.DEFAULT, null, null);

    /** Midnight in UTC, and the first of the month. */
    public static final Resets UTC = new Resets(QuotaCalendar.UTC, null, null);

    private static final Map<String, String> ZONES_IN_LOWER_CASE =
            ZoneId.getAvailableZoneIds().stream().collect(Collectors.toMap(CaseFolding::fold, name -> name));

    /** Throws {@link BadInputException} if an attribute is not a time zone or a day. */
    public QuotaCalendar calendarOf(Request request) {
        String zone = zoneFrom == null ? null : request.get(zoneFrom);
        String day = dayFrom == null ? null : request.get(dayFrom);
        return zone == null && day == null
                ? calendar
                : new QuotaCalendar(
                        zone == null ? calendar.zone() : zone(zone), day == null ? calendar.day() : day(day));
    }

    public static ZoneId zone(String name) {
        String known = ZONES_IN_LOWER_CASE.get(CaseFolding.fold(name.strip()));
        if (known == null) {
            throw new BadInputException(Words.quote(name) + " is not an IANA time zone such as Asia/Shanghai or UTC");
        }
        return ZoneId.of(known);
    }

    public static int day(String text) {
        String digits = text.strip();
        boolean number =
                !digits.isEmpty() && digits.length() <= 2 && digits.chars().allMatch(c -> c >= '0' && c <= '9');
        int day = number ? Integer.parseInt(digits) : 0;
        if (day < 1 || day > 31) {
            throw new BadInputException(Words.quote(text) + " is not a day of the month from 1 to 31");
        }
        return day;
    }

    /** The attributes that choose the calendar. */
    public Stream<String> attributes() {
        return Stream.of(zoneFrom, dayFrom).filter(Objects::nonNull);
    }

    @Override
    public String toString() {
        String zone =
                calendar.zone().equals(ZoneOffset.UTC) ? "UTC" : calendar.zone().getId();
        return "resets in " + (zoneFrom == null ? zone : "the zone from " + zoneFrom)
                + (dayFrom != null
                        ? " on the day from " + dayFrom
                        : calendar.day() == 1 ? "" : " on day " + calendar.day());
    }
}
