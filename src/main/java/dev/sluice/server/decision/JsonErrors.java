package dev.sluice.server.decision;

import dev.sluice.http.Problem;
import dev.sluice.http.vertx.Answers;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;
import jakarta.enterprise.event.Observes;
import jakarta.inject.Singleton;
import jakarta.ws.rs.WebApplicationException;
import jakarta.ws.rs.core.Response;
import org.jboss.resteasy.reactive.server.ServerExceptionMapper;

/** Formats the errors of all routes as JSON. */
@Singleton
class JsonErrors {
    @ServerExceptionMapper
    Response inResource(Throwable failure) {
        if (failure instanceof WebApplicationException http) {
            Response answer =
                    Answers.response(Answers.problem(http.getResponse().getStatus()));
            return Response.fromResponse(answer)
                    .header("Allow", http.getResponse().getHeaderString("Allow"))
                    .build();
        }
        return Answers.response(Problem.of(failure));
    }

    void install(@Observes Router router) {
        router.route().order(Integer.MIN_VALUE).failureHandler(JsonErrors::inRoute);
        // The router uses these handlers when it cannot even parse the path.
        for (int status : new int[] {400, 404, 405}) {
            router.errorHandler(status, http -> Answers.send(Answers.problem(status), http.response()));
        }
    }

    private static void inRoute(RoutingContext http) {
        if (!http.response().headWritten() && !http.response().closed()) {
            boolean thrown = http.failure() != null && http.statusCode() >= 500;
            Answers.send(thrown ? Problem.of(http.failure()) : Answers.problem(http.statusCode()), http.response());
        }
    }
}
