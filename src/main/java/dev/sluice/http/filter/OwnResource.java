package dev.sluice.http.filter;

import dev.sluice.http.Problem;
import dev.sluice.rules.request.Address;
import io.vertx.core.http.HttpServerRequest;
import org.jspecify.annotations.Nullable;

/** Sluice's own sample resource. Only the service has one. */
public interface OwnResource {
    Class<?> type();

    /** The answer for a peer that may not use the resource, or else null. */
    @Nullable
    Problem denial(@Nullable Address peer);

    /** Gets each request that has to wait. */
    void beforeWaiting(HttpServerRequest request);
}
