package dev.sluice.rules.file;

import dev.sluice.rules.Prices;
import dev.sluice.rules.file.yaml.YamlValue;
import dev.sluice.rules.limit.Algorithm;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.request.CaseFolding;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import dev.sluice.support.time.Micros;
import java.math.BigDecimal;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads money, durations and limits as people type them. Each method throws {@link BadInputException} with the cause. */
final class Quantities {
    private static final Pattern DURATION = Pattern.compile("(\\d{0,12}) ?([a-z]+)");
    private static final Pattern LIMIT = Pattern.compile("([^ /]+?)r?(?: ?/ ?| per )(.+?)(?: burst (\\S+))?");

    private static final Pattern MONEY = Pattern.compile("\\$?(\\d{1,12}|\\d{1,3}([_,]\\d{3}){1,3})(\\.\\d{1,6})?");
    private static final int MAX_LIMITS = 16;

    private Quantities() {}

    /** An amount of money in millionths. The dollar sign is optional. */
    static long money(String what, String text, long max) {
        if (MONEY.matcher(text.strip()).matches()) {
            long millionths = new BigDecimal(text.strip().replaceAll("[$_,]", ""))
                    .movePointRight(6)
                    .longValueExact();
            if (millionths <= max) {
                return millionths;
            }
        }
        throw new BadInputException(what + " must be from $0 to " + Prices.format(max)
                + ", with at most six decimals, not " + Words.quote(text));
    }

    private static long amount(String what, String text, long min, Algorithm algorithm, boolean money) {
        if (money != text.startsWith("$") && !text.equals("0")) {
            throw new BadInputException(
                    money
                            ? "under cost: price, a limit is money; write it with a dollar sign, as in $500/month"
                            : "a limit in money needs cost: price");
        } else if (!money) {
            return Words.number(what, text, min, Limit.MAX_COUNT);
        }
        return algorithm == Algorithm.FIXED_WINDOW
                ? money("a budget", text, Limit.MAX_BUDGET)
                : Math.max(min, money("without algorithm: fixed-window, a budget", text, Limit.MAX_COUNT));
    }

    /** The duration under a key. A bad one is noted as a mistake, and is not thrown. */
    static long durationMicros(YamlValue value, long otherwise, long maxMicros) {
        return value.parse(otherwise, text -> durationMicros(value.name(), text, maxMicros));
    }

    static long durationMicros(String what, String text, long maxMicros) {
        Matcher duration = DURATION.matcher(tidy(text));
        long unit = duration.matches() ? unitMicros(duration.group(2)) : 0;
        if (unit == 0) {
            throw new BadInputException(
                    what + " must be a whole number of ms, s, m, h or d, such as 10s, not " + Words.quote(text));
        }
        long units = duration.group(1).isEmpty() ? 1 : Long.parseLong(duration.group(1));
        if (units == 0 || units > maxMicros / unit) {
            throw new BadInputException(
                    what + " must be from 1ms to " + Limit.windowName(maxMicros) + ", not " + Words.quote(text));
        }
        return units * unit;
    }

    /** The limit, or nothing for the word {@code unlimited}. */
    static Optional<Limit> limitIfAny(String text, Algorithm algorithm, boolean money) {
        return tidy(text).equals("unlimited") ? Optional.empty() : Optional.of(limit(text, algorithm, money));
    }

    /** The limits of one list, if they go together. */
    static List<Limit> limits(List<Optional<Limit>> items) {
        List<Limit> limits = items.stream().flatMap(Optional::stream).toList();
        if (limits.size() < items.size() && items.size() > 1) {
            throw new BadInputException("unlimited cannot be in a list with limits");
        } else if (limits.stream().map(Limit::windowMicros).distinct().count() < limits.size()) {
            throw new BadInputException("two limits have the same window");
        } else if (limits.size() > MAX_LIMITS) {
            throw new BadInputException("a rule has at most " + MAX_LIMITS + " limits");
        }
        return limits;
    }

    static Limit limit(String text, Algorithm algorithm, boolean money) {
        Matcher limit = LIMIT.matcher(tidy(text));
        if (!limit.matches()) {
            throw new BadInputException(
                    Words.quote(text) + " is not a limit; write count/window, such as 60/minute or 3/10s");
        } else if (limit.group(2).contains(",")) {
            throw new BadInputException("write several limits as a list, such as [60/minute, 1000/hour]");
        }
        long count = amount("a limit's count", limit.group(1), 0, algorithm, money);
        long window;
        if (!limit.group(2).matches("(1 ?)?months?")) {
            window = durationMicros("a window", limit.group(2), Limit.MAX_WINDOW);
            // This is how Limit marks whole weeks that start on Monday.
            window += algorithm == Algorithm.FIXED_WINDOW && limit.group(2).matches("[\\d ]*w.*") ? 1 : 0;
        } else if (algorithm == Algorithm.FIXED_WINDOW) {
            window = Limit.MONTH;
        } else {
            throw new BadInputException("a window of a month needs algorithm: fixed-window; or write 30d");
        }
        if (limit.group(3) == null) {
            return new Limit(count, window);
        } else if (algorithm != Algorithm.TOKEN_BUCKET) {
            throw new BadInputException("burst needs algorithm: token-bucket");
        } else if (count == 0) {
            throw new BadInputException("a bucket that never refills cannot have a burst");
        }
        return new Limit(count, window, amount("burst", limit.group(3), 1, algorithm, money));
    }

    private static long unitMicros(String unit) {
        return switch (unit) {
            case "ms", "milli", "millis", "millisecond", "milliseconds" -> Micros.MILLI;
            case "s", "sec", "secs", "second", "seconds" -> Micros.SECOND;
            case "m", "min", "mins", "minute", "minutes" -> Micros.MINUTE;
            case "h", "hr", "hrs", "hour", "hours" -> Micros.HOUR;
            case "d", "day", "days" -> Micros.DAY;
            case "w", "week", "weeks" -> 7 * Micros.DAY;
            default -> 0;
        };
    }

    private static String tidy(String text) {
        return CaseFolding.lower(text).replaceAll("[\\s\\h]+", " ").strip();
    }
}
