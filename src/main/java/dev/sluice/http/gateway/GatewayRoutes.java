package dev.sluice.http.gateway;

import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.sluice.decision.Decision;
import dev.sluice.http.CorsHeaders;
import dev.sluice.http.EventLoop;
import dev.sluice.http.LimitHeaders;
import dev.sluice.http.Problem;
import dev.sluice.http.RequestReader;
import dev.sluice.http.transport.LongHeaders;
import dev.sluice.limiter.Limiter;
import dev.sluice.request.Request;
import dev.sluice.rules.RuleSet;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.ext.web.RoutingContext;
import jakarta.inject.Singleton;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Consumer;

/** The routes that a load balancer asks before it forwards a request. */
@Singleton
class GatewayRoutes {
    private final Limiter limiter;
    private final RequestReader reader;
    private final LimitHeaders headers;

    GatewayRoutes(Limiter limiter, RequestReader reader, LimitHeaders headers) {
        this.limiter = limiter;
        this.reader = reader;
        this.headers = headers;
    }

    /** Caddy and Traefik hand a refusal to the client as it is. */
    void forwardAuth(RoutingContext http) {
        decide(http, reader::forwarded, Problem::send);
    }

    /** Envoy's ext_authz does the same. */
    void extAuthz(RoutingContext http, String prefix) {
        decide(http, (request, rules) -> reader.prefixed(request, rules, prefix), Problem::send);
    }

    /** nginx understands only 403, and discards the body. */
    void authRequest(RoutingContext http) {
        decide(http, reader::fromNginx, (problem, response) -> {
            var unused = inHeaders(problem, response).setStatusCode(403).end();
        });
    }

    static HttpServerResponse inHeaders(Problem problem, HttpServerResponse response) {
        return response.putHeader("X-Sluice-Status", Integer.toString(problem.status()))
                .putHeader("X-Sluice-Body", problem.asciiJson());
    }

    private void decide(
            RoutingContext http,
            BiFunction<HttpServerRequest, RuleSet, Request> read,
            BiConsumer<Problem, HttpServerResponse> send) {
        HttpServerResponse response = http.response();
        Consumer<Problem> refuse = problem -> {
            CorsHeaders.write(limiter.rules(), http.request(), true);
            send.accept(problem, response);
        };
        CompletableFuture<Decision> answer;
        try {
            RuleSet rules = limiter.rules();
            answer = reader.identifyAnd(
                    http.request(), rules, read.apply(http.request(), rules), limiter::decideForGateway);
        } catch (RuntimeException e) {
            answer = failedFuture(e);
        }
        if (!answer.isDone()) {
            LongHeaders.drop(http.request());
        }
        EventLoop.whenDone(http, answer, failure -> refuse.accept(Problem.of(failure)), decision -> {
            headers.write(decision, response.headers()::set);
            if (decision.allowed()) {
                CorsHeaders.write(limiter.rules(), http.request(), false);
                var unused = response.end();
            } else {
                refuse.accept(Problem.of(decision));
            }
        });
    }
}
