package dev.sluice.server.decision;

import dev.sluice.engine.Limiter;
import dev.sluice.http.LimitHeaders;
import dev.sluice.http.Problem;
import dev.sluice.http.RequestReader;
import dev.sluice.http.vertx.Answers;
import dev.sluice.http.vertx.VertxHeads;
import dev.sluice.server.transport.RouterCall;
import dev.sluice.server.transport.route.DirectRoutes;
import dev.sluice.server.transport.route.GrpcMethod;
import dev.sluice.server.transport.route.Route;
import dev.sluice.support.time.Clock;
import io.quarkus.runtime.ShutdownDelayInitiatedEvent;
import io.vertx.core.MultiMap;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;
import jakarta.enterprise.event.Observes;
import jakarta.inject.Singleton;
import java.util.HashMap;
import java.util.Map;
import org.eclipse.microprofile.config.inject.ConfigProperty;
import org.jspecify.annotations.Nullable;

/**
 * The routes that make decisions, each of which first checks that the caller is allowed. Ordinary requests are served
 * directly on the connection, bypassing the router. All others reach the same routes through the router.
 */
@Singleton
class DecisionRoutes implements DirectRoutes {
    /** Runs before the server's own body limit, whose 413 response is not JSON. */
    private static final int ORDER = -50;

    private static final String EXT_AUTHZ = "/v1/ext-authz";
    private static final String FORWARD_AUTH = "/v1/forward-auth";

    private final Map<String, Route> byPath = new HashMap<>();
    private final Callers callers;
    private final Route extAuthz;
    private final Route prefixedForwardAuth;
    private final Route notFound;
    private final String grpcPath;

    /**
     * Sends every request through the router, because only the router writes the access log and asks callers to close
     * their connections while the node drains.
     */
    private volatile boolean routerOnly;

    DecisionRoutes(
            Callers callers,
            Limiter limiter,
            RequestReader reader,
            LimitHeaders headers,
            Clock clock,
            GrpcMethod grpc,
            @ConfigProperty(name = "quarkus.http.access-log.enabled", defaultValue = "false") boolean accessLog) {
        this.callers = callers;
        this.routerOnly = accessLog;
        CheckRoute check = new CheckRoute(limiter, headers, clock);
        GatewayRoutes gateways = new GatewayRoutes(limiter, reader, headers);
        add("/v1/check", check::check);
        add("/v1/settle", check::settle);
        add(FORWARD_AUTH, gateways.forwardAuth());
        add("/v1/auth-request", gateways.authRequest());
        grpcPath = grpc.path();
        byPath.put(grpcPath, grpc.route());
        extAuthz = forCallers(gateways.extAuthz(EXT_AUTHZ));
        prefixedForwardAuth = forCallers(gateways.extAuthz(FORWARD_AUTH));
        notFound = forCallers(call -> call.send(Answers.problem(404)));
    }

    private void add(String path, Route route) {
        byPath.put(path, forCallers(route));
        byPath.put(path + "/", forCallers(route));
    }

    private Route forCallers(Route route) {
        return call -> {
            if (callers.allow(call.head().peer())) {
                route.serve(call);
            } else {
                // A client behind nginx should see this as a limiter failure (503), not as a denial of its own request.
                GatewayRoutes.putInHeaders(new Problem(503, Callers.DENIED.cause()), call);
                call.send(Callers.DENIED);
            }
        };
    }

    void install(@Observes Router router) {
        router.route().order(ORDER).handler(this::handle);
    }

    void drain(@Observes ShutdownDelayInitiatedEvent event) {
        routerOnly = true;
    }

    @Override
    public @Nullable Route find(String target, MultiMap headers) {
        return routerOnly ? null : asSent(target, headers);
    }

    /**
     * Finds the route by the raw, unnormalized target. Envoy appends the client's path, and dot segments in it must not
     * lead to another route.
     */
    private @Nullable Route asSent(String target, MultiMap headers) {
        if (!target.startsWith("/v1/") && !target.equals(grpcPath)) {
            return null;
        } else if (target.startsWith(EXT_AUTHZ)) {
            return extAuthz;
        }
        int query = target.indexOf('?');
        String path = query < 0 ? target : target.substring(0, query);
        boolean prefixed = path.startsWith(FORWARD_AUTH + "/")
                && !(path.equals(FORWARD_AUTH + "/") && headers.contains(RequestReader.FORWARDED_URI));
        return prefixed ? prefixedForwardAuth : byPath.get(path);
    }

    private void handle(RoutingContext http) {
        Route route = asSent(http.request().uri(), http.request().headers());
        route = route == null ? normalized(http) : route;
        if (route == null) {
            http.next();
        } else {
            route.serve(new RouterCall(http, VertxHeads.of(http.request())));
        }
    }

    /** A path with a broken escape is left to the router, which refuses it. */
    private @Nullable Route normalized(RoutingContext http) {
        try {
            return http.normalizedPath().startsWith("/v1/")
                    ? byPath.getOrDefault(http.normalizedPath(), notFound)
                    : null;
        } catch (IllegalArgumentException broken) {
            return null;
        }
    }
}
