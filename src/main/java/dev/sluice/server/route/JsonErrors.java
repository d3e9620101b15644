package dev.sluice.server.route;

import dev.sluice.http.Problem;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;
import jakarta.enterprise.event.Observes;
import jakarta.inject.Singleton;
import jakarta.ws.rs.WebApplicationException;
import jakarta.ws.rs.core.Response;
import org.jboss.resteasy.reactive.server.ServerExceptionMapper;

/** Makes every error of every route JSON. */
@Singleton
class JsonErrors {
    @ServerExceptionMapper
    Response inResource(Throwable failure) {
        if (failure instanceof WebApplicationException http) {
            Response answer = Problem.of(http.getResponse().getStatus()).toResponse();
            return Response.fromResponse(answer)
                    .header("Allow", http.getResponse().getHeaderString("Allow"))
                    .build();
        }
        return Problem.of(failure).toResponse();
    }

    void install(@Observes Router router) {
        router.route().order(Integer.MIN_VALUE).failureHandler(JsonErrors::inRoute);
        // The router turns to these when it cannot even read the path.
        for (int status : new int[] {400, 404, 405}) {
            router.errorHandler(status, http -> Problem.of(status).send(http.response()));
        }
    }

    private static void inRoute(RoutingContext http) {
        if (!http.response().headWritten() && !http.response().closed()) {
            boolean thrown = http.failure() != null && http.statusCode() >= 500;
            (thrown ? Problem.of(http.failure()) : Problem.of(http.statusCode())).send(http.response());
        }
    }
}
