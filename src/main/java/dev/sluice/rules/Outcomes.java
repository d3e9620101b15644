package dev.sluice.rules;

import dev.sluice.rules.match.Glob;
import java.net.HttpCookie;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * A rule's {@code count-when} or {@code count-unless}, which says for which responses a charge stays.
 *
 * @param counted whether the listed outcomes keep the charge. Otherwise they are the ones that get it back.
 */
public record Outcomes(boolean counted, List<Kind> listed, String text) {
    /** One outcome. A response must meet each part that is not empty. */
    public record Kind(Set<Integer> statuses, List<Glob> locations, List<Glob> cookies) {
        /** {@code ifUnknown} is the result of a condition on headers that are not known. */
        boolean describes(Response response, boolean ifUnknown) {
            Function<String, List<String>> headers = response.headers();
            if (!statuses.isEmpty() && !statuses.contains(response.status())) {
                return false;
            } else if (headers == null) {
                return ifUnknown || (locations.isEmpty() && cookies.isEmpty());
            }
            return (locations.isEmpty() || matchAny(locations, headers.apply("Location").stream()))
                    && (cookies.isEmpty()
                            || matchAny(
                                    cookies,
                                    headers.apply("Set-Cookie").stream().flatMap(Kind::namesSet)));
        }

        private static boolean matchAny(List<Glob> patterns, Stream<String> values) {
            return values.anyMatch(value -> patterns.stream().anyMatch(pattern -> pattern.matches(value)));
        }

        /** A cookie is deleted with the same header, and a failed login often does that. */
        private static Stream<String> namesSet(String header) {
            try {
                return HttpCookie.parse(header).stream()
                        .filter(cookie -> !cookie.hasExpired()
                                && !cookie.getValue().replace("\"", "").isEmpty())
                        .map(HttpCookie::getName);
            } catch (IllegalArgumentException notACookie) {
                return Stream.empty();
            }
        }
    }

    /** Whether the response gets its charge back. In doubt, it does not. */
    boolean forgive(Response response) {
        return listed.stream().anyMatch(kind -> kind.describes(response, counted)) != counted;
    }
}
