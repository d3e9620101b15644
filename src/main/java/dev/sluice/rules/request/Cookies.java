package dev.sluice.rules.request;

import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads one cookie from a request's {@code Cookie} headers. */
final class Cookies {

    private static final Pattern VALUE = Pattern.compile("(\"?+)([ -~&&[^\"\\\\]]*+)\\1");

    private Cookies() {}

    /** Throws {@link BadInputException} if servers could disagree on the value. */
    static @Nullable String value(String header, String name) {
        String found = null;
        for (String pair : header.split(";", -1)) {
            String[] parts = pair.split("=", 2);
            if (parts.length == 2
                    && CaseFolding.without(parts[0], c -> c < '!' || c > '~').equals(name)) {
                Matcher plain = VALUE.matcher(parts[1].strip());
                String value = plain.matches() ? Paths.decode(plain.group(2)) : null;
                if (value == null || (found != null && !found.equals(value))) {
                    throw new BadInputException("The cookie " + Words.quote(name)
                            + " is sent twice with different values, or has a character that a cookie cannot have");
                }
                found = value;
            }
        }
        return found == null || found.isBlank() ? null : found;
    }
}
