package dev.sluice.http;

import dev.sluice.rules.request.Address;
import dev.sluice.rules.request.Paths;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import io.netty.handler.codec.http.cookie.ServerCookieDecoder;
import io.vertx.core.MultiMap;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The head of an HTTP request, whichever transport carried it. Each character of the text stands for one byte.
 *
 * @param target the path and the query, as they were sent
 */
public record RequestHead(
        String method,
        String target,
        @Nullable String host,
        MultiMap headers,
        @Nullable Address peer) {
    /** The cookie's value, without quotes and escapes. Servers disagree on which of two counts, so that is an error too. */
    @Nullable
    String cookie(String name) {
        List<String> values = headers.getAll("Cookie").stream()
                .flatMap(line -> Stream.of(line.split(";", -1)))
                .flatMap(pair -> ServerCookieDecoder.LAX.decodeAll(pair).stream())
                .filter(cookie -> cookie.name().strip().equals(name))
                .map(cookie -> Paths.decode(cookie.value().strip()))
                .distinct()
                .toList();
        if (values.size() > 1) {
            throw new BadInputException("The cookie " + Words.quote(name) + " is sent twice with different values");
        }
        return values.isEmpty() ? null : values.get(0);
    }

    /** The header's value. Throws {@link BadInputException} if it has two different ones. */
    @Nullable
    String single(CharSequence header) {
        String first = headers.get(header);
        if (first != null) {
            for (String other : headers.getAll(header)) {
                if (!first.equals(other)) {
                    throw new BadInputException(header + " is sent twice with different values");
                }
            }
        }
        return first;
    }
}
