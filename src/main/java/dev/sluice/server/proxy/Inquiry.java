package dev.sluice.server.proxy;

import static java.util.Objects.requireNonNull;

import dev.sluice.engine.Asking;
import dev.sluice.engine.BodyNeeds;
import dev.sluice.engine.Limiter;
import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.http.Problem;
import dev.sluice.http.RequestHead;
import dev.sluice.http.RequestReader;
import dev.sluice.http.vertx.VertxHeaders;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.request.Request;
import dev.sluice.server.audit.AccessLog;
import dev.sluice.server.proxy.backend.ProxyRoute;
import dev.sluice.server.proxy.backend.ProxyRoutes;
import dev.sluice.server.proxy.body.RequestBody;
import dev.sluice.server.proxy.head.RequestHeaders;
import dev.sluice.server.transport.CutOff;
import dev.sluice.server.transport.EventLoops;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.ProblemException;
import dev.sluice.support.text.Words;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpRequest;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Identifies the sender of an {@link Exchange}'s request, asks the limiter, and writes the access log line. */
final class Inquiry {
    /** What the access log shows for a client that hung up before its answer. nginx uses the same number. */
    static final int HUNG_UP = 499;

    private final Exchange exchange;
    private final Limiter limiter;
    private final AccessLog.@Nullable Line line;
    private @Nullable Request identified;
    private @Nullable ProxyRoute route;
    private boolean asksForUsage;
    private @Nullable CutOff cutOff;

    Inquiry(Exchange exchange, HttpProxy.Parts parts) {
        this.exchange = exchange;
        this.limiter = parts.limiter();
        this.line = parts.accessLog() == null ? null : parts.accessLog().begin();
    }

    /** Asks for a decision. Cancel the future if the client disconnects. */
    CompletableFuture<Decision> ask() {
        HttpRequest request = exchange.request;
        RequestHead head = new RequestHead(
                request.method().name(),
                request.uri(),
                request.headers().get(HttpHeaderNames.HOST),
                new VertxHeaders(EventLoops.view(request.headers())),
                exchange.client.account().peer());
        RuleSet rules = limiter.rules();
        RequestReader reader = exchange.client.proxy().parts.reader();
        return reader.identifyAnd(head, rules, reader.direct(head, rules), this::decide);
    }

    private CompletableFuture<Decision> decide(Request request) {
        identified = request;
        if (exchange.client.proxy().isUsagePath(request)) {
            asksForUsage = true;
            // Giving a cost keeps a budget from being shown as 0 for a model that has no price.
            return limiter.inspector()
                    .usage(request.copy()
                            .set(Request.MODEL, request.get(Request.QUERY + "model"))
                            .estimating(0));
        }
        ProxyRoutes routes = exchange.client.proxy().routes;
        try {
            route = routes.choose(request);
        } catch (BadInputException unclear) {
            return limiter.beforeBody().refuseOrFail(request, unclear);
        }
        if (route == null) {
            return limiter.beforeBody()
                    .refuseOrFail(request, new ProblemException(404, "No service has this host and path"));
        }
        identified = routes.hasNamedRoutes()
                ? request.copy().without(Request.ROUTE).set(Request.ROUTE, route.name())
                : request;
        return decideRouted(identified);
    }

    private CompletableFuture<Decision> decideRouted(Request request) {
        boolean upgrades = exchange.canUpgrade() && RequestHeaders.upgrade(exchange.request.headers()) != null;
        boolean mayHaveFields =
                exchange.upload.hasBody || exchange.request.uri().indexOf('?') >= 0;
        BodyNeeds needs = mayHaveFields || upgrades ? limiter.beforeBody().needs(request) : null;
        if (upgrades && needs != null && needs.tokens()) {
            return limiter.beforeBody()
                    .refuseOrFail(
                            request,
                            new ProblemException(
                                    403, "The tokens of a WebSocket or another upgrade cannot be counted"));
        }
        if (needs == null) {
            return limiter.decide(request, Asking.IN_TURN);
        } else if (exchange.upload.hasBody && !upgrades) {
            return BodyReading.decide(exchange, request, needs);
        }
        Request withQuery;
        try {
            withQuery = RequestBody.withFields(request, needs, Map.of());
        } catch (BadInputException unclear) {
            return limiter.beforeBody().countAndFail(request, unclear);
        }
        return limiter.decide(withQuery, Asking.IN_TURN);
    }

    /**
     * Whether to show the decision to the client as its usage. A banned or unauthenticated client gets the refusal
     * instead, because it would otherwise be shown an unused quota.
     */
    boolean showsUsage(Decision answer) {
        return asksForUsage
                && (answer.allowed()
                        || (!answer.failed()
                                && Problem.of(answer).status() != 401
                                && !answer.refusing().isBan()));
    }

    /** Call this only for a request that has been put to the rules. */
    ProxyRoute route() {
        return requireNonNull(route);
    }

    /** The client's name, if it has one. Call this only once the request has been decided. */
    @Nullable
    String clientName() {
        return requireNonNull(identified).get(Request.CLIENT);
    }

    void onResponse(int status) {
        if (line != null) {
            line.status = status;
        }
    }

    void onMetered(AccessLog.@Nullable Metered call) {
        if (line != null) {
            line.metered = call;
        }
    }

    /** Records why Sluice ended the exchange, if it did. Only the first cause is kept. */
    void onCutOff(@Nullable CutOff cause) {
        cutOff = cutOff == null ? cause : cutOff;
    }

    /** Writes the request's line in the access log. The cost is null for a request that was not admitted. */
    void log(@Nullable Decision decision, @Nullable Long cost) {
        if (line != null && identified != null && !asksForUsage) {
            onCutOff(exchange.client.proxy().sockets.areClosing() ? CutOff.SHUTDOWN : null);
            line.status = line.status != 0 ? line.status : cutOff == null ? HUNG_UP : cutOff.status;
            line.cutOff = cutOff == null ? null : Words.of(cutOff);
            Charge refusing = decision != null && decision.verdict() == Verdict.REFUSED ? decision.refusing() : null;
            if (refusing != null && refusing.request().tokens() != null) {
                line.metered = new AccessLog.Metered(refusing.request().get(Request.MODEL), null, null);
            }
            line.end(
                    identified,
                    limiter.rules().attributes(),
                    exchange.request.uri(),
                    cost,
                    refusing == null ? null : refusing.rule().name());
        }
    }
}
