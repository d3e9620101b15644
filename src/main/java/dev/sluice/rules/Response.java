package dev.sluice.rules;

import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * What is known of the response to a request.
 *
 * @param headers gives all the values of a header. It is null if the headers are not known.
 */
public record Response(int status, @Nullable Function<String, List<String>> headers) {
    /** A response of which only the status is known, or null if not even that is. */
    public static @Nullable Response of(@Nullable Integer status) {
        return status == null ? null : new Response(status, null);
    }
}
