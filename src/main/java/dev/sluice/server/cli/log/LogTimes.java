package dev.sluice.server.cli.log;

import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import java.math.BigDecimal;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.format.ResolverStyle;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;

/** Reads the times that logs have. A time without a zone is in UTC. Throws {@link BadInputException} for any other text. */
final class LogTimes {
    record Time(long micros, boolean wholeSecond) {}

    private static final Pattern EPOCH_SECONDS = Pattern.compile("[0-9.]{1,30}([eE][+]?[0-9]{1,2})?");
    private static final DateTimeFormatter COMMON = new DateTimeFormatterBuilder()
            .parseCaseInsensitive()
            .appendPattern("d/MMM/uuuu:HH:mm:ss[.SSS][ Z]")
            .toFormatter(Locale.ENGLISH)
            .withResolverStyle(ResolverStyle.STRICT)
            .withZone(ZoneOffset.UTC);
    private static final DateTimeFormatter ISO = new DateTimeFormatterBuilder()
            .parseCaseInsensitive()
            .append(DateTimeFormatter.ISO_LOCAL_DATE_TIME)
            .appendPattern("[XXX][XX][X]")
            .toFormatter(Locale.ROOT)
            .withZone(ZoneOffset.UTC);
    private static final long YEAR_2200 = 7_258_118_400L;
    private static final int REMEMBERED = 4_096;

    /** Caches parsed times, because nearby lines share them and parsing one costs more than the rest of the line. */
    private final Map<String, Time> recent = new HashMap<>();

    Time read(String text) {
        if (recent.size() == REMEMBERED) {
            recent.clear();
        }
        return recent.computeIfAbsent(text, LogTimes::parse);
    }

    private static Time parse(String text) {
        BigDecimal seconds;
        try {
            if (EPOCH_SECONDS.matcher(text).matches()) {
                seconds = new BigDecimal(text);
            } else {
                Instant time = text.contains("/")
                        ? COMMON.parse(text, Instant::from)
                        : ISO.parse(text.replace(' ', 'T'), Instant::from);
                seconds = BigDecimal.valueOf(time.getEpochSecond()).add(BigDecimal.valueOf(time.getNano(), 9));
            }
        } catch (DateTimeException | NumberFormatException e) {
            throw new BadInputException("the time " + Words.quote(text)
                    + " is not ISO 8601, epoch seconds, or like 17/May/2015:10:05:03 +0000");
        }
        if (seconds.signum() < 0 || seconds.compareTo(BigDecimal.valueOf(YEAR_2200)) > 0) {
            throw new BadInputException(
                    "the time " + Words.quote(text) + " is not between 1970 and 2200; epoch times are in seconds");
        }
        return new Time(seconds.movePointRight(6).longValue(), !text.contains("."));
    }
}
