package dev.sluice.http.gateway;

import dev.sluice.http.Callers;
import dev.sluice.http.Problem;
import dev.sluice.http.RequestReader;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;
import jakarta.enterprise.event.Observes;
import jakarta.inject.Singleton;

/** Mounts the routes under {@code /v1}, directly on the router, behind one check of the caller. */
@Singleton
class DecisionRoutes {
    /** Ahead of the server's own body limit, whose 413 has no JSON. */
    private static final int ORDER = -50;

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
        router.route("/v1/*").order(ORDER).handler(this::handle);
    }

    private void handle(RoutingContext http) {
        if (!callers.allow(reader.peer(http.request()))) {
            // To a client behind nginx, this is a fault of the limiter.
            GatewayRoutes.inHeaders(new Problem(503, Callers.DENIED.cause()), http.response());
            Callers.DENIED.send(http.response());
            return;
        }
        switch (http.normalizedPath()) {
            case "/v1/check", "/v1/check/" -> check.handle(http);
            case "/v1/forward-auth", "/v1/forward-auth/" -> gateways.forwardAuth(http);
            case "/v1/auth-request", "/v1/auth-request/" -> gateways.authRequest(http);
            default -> Problem.of(404).send(http.response());
        }
    }
}
