package dev.sluice.http.filter;

import dev.sluice.http.LimitHeaders;
import dev.sluice.http.RequestReader;
import dev.sluice.limiter.Limiter;
import io.vertx.core.http.HttpServerRequest;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * What the filter works with. The service and the library each supply one.
 *
 * @param ownResource Sluice's own resource. The answers of any other are the application's business, so the filter
 *     leaves their caching and CORS headers alone.
 * @param beforeWaiting gets each request to that resource which has to wait
 */
public record Guard(
        Limiter limiter,
        RequestReader reader,
        LimitHeaders headers,
        @Nullable Class<?> ownResource,
        Consumer<HttpServerRequest> beforeWaiting) {}
