package dev.sluice.http.filter;

import dev.sluice.decision.Decision;
import dev.sluice.http.CorsHeaders;
import dev.sluice.http.DataResource;
import dev.sluice.http.EventLoop;
import dev.sluice.http.LimitHeaders;
import dev.sluice.http.Problem;
import dev.sluice.http.RateLimited;
import dev.sluice.http.ReportedCost;
import dev.sluice.http.RequestReader;
import dev.sluice.http.transport.LongHeaders;
import dev.sluice.limiter.Limiter;
import dev.sluice.limiter.permit.Admission;
import dev.sluice.request.Request;
import dev.sluice.rules.RuleSet;
import dev.sluice.util.Futures;
import io.vertx.ext.web.RoutingContext;
import jakarta.enterprise.context.ApplicationScoped;
import jakarta.ws.rs.container.ContainerRequestContext;
import jakarta.ws.rs.container.ContainerRequestFilter;
import jakarta.ws.rs.ext.Provider;
import java.util.concurrent.CompletableFuture;
import org.jboss.resteasy.reactive.server.core.ResteasyReactiveRequestContext;
import org.jboss.resteasy.reactive.server.core.ServerSerialisers;
import org.jboss.resteasy.reactive.server.spi.ResteasyReactiveContainerRequestContext;

/** Asks the limiter about each request to a {@link RateLimited} resource, and translates the answer. */
@Provider
@ApplicationScoped // Built at the first request: a singleton filter would be built before the settings are read.
@RateLimited
public class RateLimitFilter implements ContainerRequestFilter {

    private final Limiter limiter;
    private final RequestReader reader;
    private final LimitHeaders headers;

    RateLimitFilter(Limiter limiter, RequestReader reader, LimitHeaders headers) {
        this.limiter = limiter;
        this.reader = reader;
        this.headers = headers;
    }

    @Override
    public void filter(ContainerRequestContext context) {
        var suspendable = (ResteasyReactiveContainerRequestContext) context;
        RoutingContext http = exchange(context).serverRequest().unwrap(RoutingContext.class);
        RuleSet rules = limiter.rules();
        boolean ownResource = exchange(context).getTarget().getResourceClass() == DataResource.class;
        CorsHeaders.write(rules, http.request(), ownResource);
        CompletableFuture<Decision> decision =
                reader.identifyAnd(http.request(), rules, reader.direct(http.request(), rules), request -> {
                    String client = request.get(Request.CLIENT);
                    http.put(
                            RequestReader.CLIENT,
                            client == null
                                    ? request.clientOrAddress()
                                    : rules.attributes().shown(Request.CLIENT, client));
                    return limiter.decideOrWait(request);
                });
        if (Futures.succeeded(decision)) {
            admit(decision.join(), http, context);
            return;
        }
        if (ownResource) {
            // Any other resource may read its headers once the wait is over.
            LongHeaders.drop(http.request());
        }
        suspendable.suspend();
        EventLoop.whenDone(http, decision, suspendable::resume, later -> {
            // Aborting resumes by itself.
            if (admit(later, http, context)) {
                suspendable.resume();
            }
        });
    }

    private boolean admit(Decision decision, RoutingContext http, ContainerRequestContext context) {
        headers.write(decision, http.response().headers()::set);
        if (!decision.allowed()) {
            CorsHeaders.write(limiter.rules(), http.request(), true);
            exchange(context).setEntityWriter(RateLimitFilter::writeBytes);
            context.abortWith(Problem.of(decision).toResponse());
        } else if (decision.settlesLater()) {
            Admission admission = limiter.permits().hold(decision);
            http.addHeadersEndHandler(ignored -> {
                var unused = admission.report(
                        http.response().getStatusCode(),
                        ReportedCost.take(http.response().headers()));
            });
            exchange(context).registerCompletionCallback(failure -> {
                var unused = admission.release();
            });
        }
        return decision.allowed();
    }

    /** Spares each refusal a search among the message body writers. */
    private static void writeBytes(ResteasyReactiveRequestContext exchange, Object bytes) {
        ServerSerialisers.encodeResponseHeaders(exchange);
        exchange.serverResponse().end((byte[]) bytes);
    }

    private static ResteasyReactiveRequestContext exchange(ContainerRequestContext context) {
        return (ResteasyReactiveRequestContext)
                ((ResteasyReactiveContainerRequestContext) context).getServerRequestContext();
    }
}
