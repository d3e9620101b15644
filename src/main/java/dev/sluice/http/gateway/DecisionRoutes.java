package dev.sluice.http.gateway;

import dev.sluice.http.Problem;
import dev.sluice.http.RequestReader;
import dev.sluice.http.server.Callers;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;
import jakarta.enterprise.event.Observes;
import jakarta.inject.Singleton;
import org.jspecify.annotations.Nullable;

/** Mounts the routes under {@code /v1}, directly on the router, behind one check of the caller. */
@Singleton
class DecisionRoutes {
    /** Ahead of the server's own body limit, whose 413 has no JSON. */
    private static final int ORDER = -50;

    private static final String EXT_AUTHZ = "/v1/ext-authz";
    private static final String FORWARD_AUTH = "/v1/forward-auth";

    private final Callers callers;
    private final RequestReader reader;
    private final CheckRoute check;
    private final GatewayRoutes gateways;

    DecisionRoutes(Callers callers, RequestReader reader, CheckRoute check, GatewayRoutes gateways) {
        this.callers = callers;
        this.reader = reader;
        this.check = check;
        this.gateways = gateways;
    }

    void install(@Observes Router router) {
        router.route().order(ORDER).handler(this::handle);
    }

    /** Envoy appends the client's path, whose dots must not lead to another route. So this looks before they are resolved. */
    private static @Nullable String envoyPrefix(HttpServerRequest request) {
        String target = request.uri();
        if (target.startsWith(EXT_AUTHZ)) {
            return EXT_AUTHZ;
        }
        boolean described =
                request.headers().contains("X-Forwarded-Uri") && (FORWARD_AUTH + "/").equals(request.path());
        return target.startsWith(FORWARD_AUTH + "/") && !described ? FORWARD_AUTH : null;
    }

    private void handle(RoutingContext http) {
        String prefix = http.request().uri().startsWith("/v1/") ? envoyPrefix(http.request()) : null;
        if (prefix == null && !isUnderV1(http)) {
            http.next();
            return;
        }
        if (!callers.allow(reader.peer(http.request()))) {
            // To a client behind nginx, this is a fault of the limiter.
            GatewayRoutes.inHeaders(new Problem(503, Callers.DENIED.cause()), http.response());
            Callers.DENIED.send(http.response());
            return;
        } else if (prefix != null) {
            gateways.extAuthz(http, prefix);
            return;
        }
        switch (http.normalizedPath()) {
            case "/v1/check", "/v1/check/" -> check.check(http);
            case "/v1/settle", "/v1/settle/" -> check.settle(http);
            case "/v1/forward-auth", "/v1/forward-auth/" -> gateways.forwardAuth(http);
            case "/v1/auth-request", "/v1/auth-request/" -> gateways.authRequest(http);
            default -> Problem.of(404).send(http.response());
        }
    }

    /** A path with a broken escape is left to the router, which refuses it. */
    private static boolean isUnderV1(RoutingContext http) {
        try {
            return http.normalizedPath().startsWith("/v1/");
        } catch (IllegalArgumentException broken) {
            return false;
        }
    }
}
