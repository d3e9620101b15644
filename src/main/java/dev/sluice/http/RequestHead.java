package dev.sluice.http;

import dev.sluice.rules.request.Address;
import dev.sluice.support.text.BadInputException;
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
        Headers headers,
        @Nullable Address peer) {

    /** The same with the peer's address as text, which may have a port if the framework took it from a forwarding header. */
    public static RequestHead of(String method, String target, @Nullable String host, Headers headers, String peer) {
        return new RequestHead(method, target, host, headers, Address.parseWithPort(peer));
    }

    /** The header's value. Throws {@link BadInputException} if it has two different ones. */
    @Nullable
    String single(String header) {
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
