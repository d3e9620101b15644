package dev.sluice.server.decision;

import dev.sluice.engine.Asking;
import dev.sluice.engine.Limiter;
import dev.sluice.engine.decision.Decision;
import dev.sluice.http.CorsHeaders;
import dev.sluice.http.LimitHeaders;
import dev.sluice.http.Problem;
import dev.sluice.http.RequestHead;
import dev.sluice.http.RequestReader;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.request.Request;
import dev.sluice.server.transport.route.HttpCall;
import dev.sluice.server.transport.route.Route;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;

/** The routes that a load balancer asks before it forwards a request. */
record GatewayRoutes(Limiter limiter, RequestReader reader, LimitHeaders headers) {
    private static final byte[] EMPTY = {};

    /** The route for Caddy and Traefik, which pass a refusal on to the client unchanged. */
    Route forwardAuth() {
        return new Gateway(reader::forwarded, false);
    }

    /** The route for Envoy's ext_authz, which also passes a refusal on unchanged. */
    Route extAuthz(String prefix) {
        return new Gateway((head, rules) -> reader.prefixed(head, rules, prefix), false);
    }

    /** The route for nginx, which accepts only 403 as a refusal and discards the body, so the details go in headers. */
    Route authRequest() {
        return new Gateway(reader::fromNginx, true);
    }

    /**
     * Echoes the forwarded-host header on request. Traefik must strip that header in order to report the true host, and
     * can then restore it only from this response.
     */
    private static void returnHost(HttpCall call) {
        String host = call.head().target().endsWith("?return-host")
                ? call.head().headers().get(RequestReader.FORWARDED_HOST)
                : null;
        if (host != null) {
            call.header(RequestReader.FORWARDED_HOST, host);
        }
    }

    static void putInHeaders(Problem problem, HttpCall call) {
        call.header("X-Sluice-Status", Integer.toString(problem.status()));
        call.header("X-Sluice-Body", problem.asciiJson());
    }

    private final class Gateway implements Route {
        private final BiFunction<RequestHead, RuleSet, Request> read;

        private final boolean refusesInHeaders;

        Gateway(BiFunction<RequestHead, RuleSet, Request> read, boolean refusesInHeaders) {
            this.read = read;
            this.refusesInHeaders = refusesInHeaders;
        }

        private CompletableFuture<Decision> decide(Request request) {
            return limiter.decide(request, Asking.AS_GATEWAY);
        }

        @Override
        public void serve(HttpCall call) {
            try {
                RuleSet rules = limiter.rules();
                CompletableFuture<Decision> decision =
                        reader.identifyAnd(call.head(), rules, read.apply(call.head(), rules), this::decide);
                if (!decision.isDone()) {
                    call.dropLongHeaders();
                }
                call.await(decision, failure -> refuse(call, Problem.of(failure)), decided -> answer(call, decided));
            } catch (RuntimeException e) {
                refuse(call, Problem.of(e));
            }
        }

        private void answer(HttpCall call, Decision decision) {
            headers.write(decision, call::header);
            if (decision.allowed()) {
                CorsHeaders.write(limiter.rules(), call.head().headers(), false, call::header);
                returnHost(call);
                call.send(200, EMPTY);
            } else {
                refuse(call, Problem.of(decision));
            }
        }

        private void refuse(HttpCall call, Problem cause) {
            Problem problem = cause.under(limiter.rules());
            CorsHeaders.write(limiter.rules(), call.head().headers(), true, call::header);
            if (refusesInHeaders) {
                putInHeaders(problem, call);
                call.send(403, EMPTY);
            } else {
                call.send(problem);
            }
        }
    }
}
