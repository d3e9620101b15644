package dev.sluice.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.json.RequestJson;
import dev.sluice.request.Address;
import dev.sluice.request.Request;
import dev.sluice.util.BadInputException;
import dev.sluice.util.Words;
import java.math.BigDecimal;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.format.ResolverStyle;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads a line in Common or Combined Log Format, or of JSON. Throws {@link BadInputException} for any other. */
final class LogFormat {
    /** Address, user, time and request line. What follows them is not needed, so it need not be whole. */
    private static final Pattern COMMON =
            Pattern.compile("(\\S++) \\S++ (\"\"|[^\"]*?) \\[([^\\[\\]]++)] \"((?:[^\"\\\\]++|\\\\.)*+)\"");

    private static final Pattern BYTE_ESCAPES = Pattern.compile("(?:\\\\x\\p{XDigit}{2})++");
    private static final Pattern EPOCH_SECONDS = Pattern.compile("[0-9.]{1,30}([eE][+]?[0-9]{1,2})?");
    private static final DateTimeFormatter COMMON_TIME = new DateTimeFormatterBuilder()
            .parseCaseInsensitive()
            .appendPattern("d/MMM/uuuu:HH:mm:ss Z")
            .toFormatter(Locale.ENGLISH)
            .withResolverStyle(ResolverStyle.STRICT);
    private static final DateTimeFormatter ISO_TIME = DateTimeFormatter.ofPattern("[XXX][XX][X]", Locale.ROOT);
    private static final DateTimeFormatter JSON_TIME = new DateTimeFormatterBuilder()
            .parseCaseInsensitive()
            .append(DateTimeFormatter.ISO_LOCAL_DATE_TIME)
            .append(ISO_TIME)
            .toFormatter(Locale.ROOT)
            .withZone(ZoneOffset.UTC);
    private static final long YEAR_2200 = 7_258_118_400L;

    private static final int REMEMBERED_TIMES = 4_096;

    /** Nearby lines share a few times, and parsing one costs more than all the rest of a line. */
    private final Map<String, Long> commonTimes = new HashMap<>();

    /** Finds a line's time, and keeps as much of its text as {@link #request} needs. */
    LogLine read(long number, String line) {
        if (line.startsWith("{")) {
            return new LogLine(parseTime(jsonTime(line), true), number, line);
        }
        if (commonTimes.size() == REMEMBERED_TIMES) {
            commonTimes.clear();
        }
        Matcher common = common(line);
        return new LogLine(
                commonTimes.computeIfAbsent(common.group(3), time -> parseTime(time, false)), number, common.group());
    }

    static Request request(String line) {
        if (line.startsWith("{")) {
            return RequestJson.read(line.getBytes(UTF_8), (field, value) -> field.equals("time"));
        }
        Matcher common = common(line);
        Address address = Address.parseWithPort(common.group(1));
        Request.Builder request = Request.builder().from(address);
        if (!common.group(2).equals("-") && !common.group(2).equals("\"\"")) {
            request.with(Request.CLIENT, unescape(common.group(2)));
        } else if (address == null) {
            // A server that looks up names logs one in place of the address.
            request.with(Request.CLIENT, common.group(1));
        }
        String[] words = common.group(4).split(" ", 3);
        return words.length < 2
                ? request.build()
                : request.with(Request.METHOD, words[0])
                        .with(Request.PATH, unescape(words[1]))
                        .build();
    }

    private static Matcher common(String line) {
        Matcher common = COMMON.matcher(line);
        if (!common.lookingAt()) {
            throw new BadInputException("not Common or Combined Log Format or JSON, in UTF-8");
        }
        if (common.group(2).startsWith("- ")) {
            throw new BadInputException(
                    "there is an extra field before the address, such as a virtual host; cut it off");
        }
        return common;
    }

    /** nginx and Apache log each byte outside ASCII as {@code \xNN}. */
    private static String unescape(String field) {
        return field.indexOf('\\') < 0
                ? field
                : BYTE_ESCAPES
                        .matcher(field)
                        .replaceAll(escapes -> Matcher.quoteReplacement(
                                new String(HexFormat.of().withPrefix("\\x").parseHex(escapes.group()), UTF_8)));
    }

    private static String jsonTime(String line) {
        List<String> times = new ArrayList<>(1);
        RequestJson.read(line.getBytes(UTF_8), (field, value) -> field.equals("time") && times.add(value));
        if (times.isEmpty() || times.get(0).isEmpty()) {
            throw new BadInputException("the line has no \"time\"");
        }
        return times.get(0);
    }

    private static long parseTime(String text, boolean json) {
        BigDecimal seconds;
        try {
            if (json && EPOCH_SECONDS.matcher(text).matches()) {
                seconds = new BigDecimal(text);
            } else {
                Instant time = json
                        ? JSON_TIME.parse(text.replace(' ', 'T'), Instant::from)
                        : COMMON_TIME.parse(text, Instant::from);
                seconds = BigDecimal.valueOf(time.getEpochSecond()).add(BigDecimal.valueOf(time.getNano(), 9));
            }
        } catch (DateTimeException | NumberFormatException e) {
            throw new BadInputException("the time " + Words.quote(text) + " is not "
                    + (json ? "ISO 8601 or epoch seconds" : "like 17/May/2015:10:05:03 +0000"));
        }
        if (seconds.signum() < 0 || seconds.compareTo(BigDecimal.valueOf(YEAR_2200)) > 0) {
            throw new BadInputException(
                    "the time " + Words.quote(text) + " is not between 1970 and 2200; epoch times are in seconds");
        }
        return seconds.movePointRight(6).longValue();
    }
}
