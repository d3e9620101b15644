package dev.sluice.server.proxy.body;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.ProblemException;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A parsed {@code Content-Type} or {@code Content-Disposition}. Only forms that all servers parse alike are accepted.
 */
record ContentType(String value, Map<String, String> parameters) {
    private static final Pattern PARAMETER =
            Pattern.compile("\\G;[ \\t]*+(?:([\\w-]++|filename\\*)=(?:\"([^\"\\\\]*+)\"|([^\\s;\"\\\\]++))[ \\t]*+)?");

    private static final Pattern EXTENDS_ASCII = Pattern.compile(
            "(?i)ascii|iso[-_]?8859[-_]\\d{1,2}|latin-?\\d|(windows-|cp)(125\\d|874)|koi8-[ru]|euc-(jp|kr)|gb(k|2312|18030)|big5|tis-620");

    /** Throws {@link BadInputException} for a parameter that is repeated, escaped or malformed. */
    static ContentType parse(String header, String text) {
        int end = text.contains(";") ? text.indexOf(';') : text.length();
        String value = text.substring(0, end).strip().toLowerCase(Locale.ROOT);
        Map<String, String> parameters = new HashMap<>();
        for (Matcher next = PARAMETER.matcher(text).region(end, text.length()); next.find(); end = next.end()) {
            if (next.group(1) != null
                    && parameters.put(
                                    next.group(1).toLowerCase(Locale.ROOT),
                                    requireNonNullElse(next.group(2), next.group(3)))
                            != null) {
                break;
            }
        }
        if (end < text.length()) {
            throw new BadInputException(header + " has a parameter that is repeated, escaped or malformed");
        }
        return new ContentType(value, parameters);
    }

    boolean isUtf8() {
        return parameters.getOrDefault("charset", "utf-8").matches("(?i)utf-?8|us-ascii");
    }

    /** Text that is all ASCII reads the same in any charset that extends ASCII. */
    void requireUtf8(BooleanSupplier allAscii) {
        if (!isUtf8()
                && !(EXTENDS_ASCII
                                .matcher(parameters.getOrDefault("charset", ""))
                                .matches()
                        && allAscii.getAsBoolean())) {
            throw new ProblemException(415, "The body must be in UTF-8");
        }
    }
}
