package dev.sluice.http;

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
    private final CheckRoute check;

    DecisionRoutes(Callers callers, CheckRoute check) {
        this.callers = callers;
        this.check = check;
    }

    void install(@Observes Router router) {
        router.route("/v1/*").order(ORDER).handler(this::handle);
    }

    private void handle(RoutingContext http) {
        if (!callers.allow(http.request())) {
            Callers.DENIED.send(http.response());
            return;
        }
        switch (http.normalizedPath()) {
            case "/v1/check", "/v1/check/" -> check.handle(http);
            default -> Problem.of(404).send(http.response());
        }
    }
}
