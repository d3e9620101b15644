package dev.sluice.http.filter;

import dev.sluice.engine.Limiter;
import dev.sluice.http.LimitHeaders;
import dev.sluice.http.Problem;
import dev.sluice.http.RequestReader;
import dev.sluice.rules.request.Address;
import io.vertx.core.http.HttpServerRequest;
import org.jspecify.annotations.Nullable;

/**
 * What the filter works with. The service and the library each supply one.
 *
 * @param own is null in an application
 */
public record Guard(
        Limiter limiter,
        RequestReader reader,
        LimitHeaders headers,
        @Nullable OwnResource own) {
    /**
     * Sluice's own sample resource, which believes headers as they are sent. The answers of any other resource are the
     * application's business, so the filter leaves their caching and CORS headers alone.
     */
    public interface OwnResource {
        Class<?> type();

        /** The answer for a peer that may not use the resource, or else null. */
        @Nullable
        Problem denial(@Nullable Address peer);

        /** Gets each request that has to wait. */
        void beforeWaiting(HttpServerRequest request);
    }
}
