package dev.sluice.rules.request;

import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import org.jspecify.annotations.Nullable;

/** Reads one parameter from the query of a request's target. */
final class Query {
    private Query() {}

    /** Throws {@link BadInputException} if it is repeated with different values, since servers disagree on which counts. */
    static @Nullable String parameter(String query, String name) {
        int fragment = query.indexOf('#');
        String found = null;
        for (String pair : (fragment < 0 ? query : query.substring(0, fragment)).split("&", -1)) {
            String[] parts = pair.split("=", 2);
            if (decode(parts[0]).equals(name)) {
                String value = parts.length == 1 ? "" : decode(parts[1]);
                if (found != null && !found.equals(value)) {
                    throw new BadInputException(
                            "The query parameter " + Words.quote(name) + " is sent twice with different values");
                }
                found = value;
            }
        }
        return found == null || found.isBlank() ? null : found;
    }

    private static String decode(String text) {
        return Paths.decode(text.replace('+', ' '));
    }
}
