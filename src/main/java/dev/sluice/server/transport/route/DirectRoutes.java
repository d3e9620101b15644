package dev.sluice.server.transport.route;

import io.vertx.core.MultiMap;
import org.jspecify.annotations.Nullable;

/** The routes that a connection can serve by itself, without the router and its request objects. */
public interface DirectRoutes {
    /** Returns null to leave the request to the router. */
    @Nullable
    Route find(String target, MultiMap headers);
}
