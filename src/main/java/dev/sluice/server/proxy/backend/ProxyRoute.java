package dev.sluice.server.proxy.backend;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Some backends, and how requests are sent to them.
 *
 * @param name is null for the route of {@code sluice.upstream}
 * @param headers are set on every forwarded request
 * @param askUsage whether a streamed chat is changed so that its answer reports its usage
 */
public record ProxyRoute(@Nullable String name, Backends backends, Map<String, String> headers, boolean askUsage) {
    /** Leaves out the headers, which may be secrets. */
    @Override
    public String toString() {
        return String.valueOf(name);
    }
}
