package dev.sluice.http.filter;

import dev.sluice.engine.Limiter;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.hold.Hold;
import dev.sluice.http.CorsHeaders;
import dev.sluice.http.Problem;
import dev.sluice.http.RateLimited;
import dev.sluice.http.ReportedCost;
import dev.sluice.http.RequestHead;
import dev.sluice.http.RequestReader;
import dev.sluice.http.VertxRequester;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.request.Request;
import dev.sluice.support.tasks.Futures;
import io.vertx.ext.web.RoutingContext;
import jakarta.enterprise.context.ApplicationScoped;
import jakarta.ws.rs.container.ContainerRequestContext;
import jakarta.ws.rs.container.ContainerRequestFilter;
import jakarta.ws.rs.ext.Provider;
import java.security.Principal;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Flow;
import org.jboss.resteasy.reactive.server.core.ResteasyReactiveRequestContext;
import org.jboss.resteasy.reactive.server.core.ServerSerialisers;
import org.jboss.resteasy.reactive.server.spi.ResteasyReactiveContainerRequestContext;

/** Asks the limiter about each request to a {@link RateLimited} resource, and translates the answer. */
@Provider
@ApplicationScoped // Built at the first request: a singleton filter would be built before the settings are read.
@RateLimited
public class RateLimitFilter implements ContainerRequestFilter {
    private final Guard guard;
    private final Limiter limiter;

    RateLimitFilter(Guard guard) {
        this.guard = guard;
        this.limiter = guard.limiter();
    }

    @Override
    public void filter(ContainerRequestContext context) {
        RoutingContext http = exchange(context).serverRequest().unwrap(RoutingContext.class);
        RequestHead head = guard.reader().head(http.request());
        Guard.OwnResource resource = guard.own();
        boolean own = resource != null && exchange(context).getTarget().getResourceClass() == resource.type();
        Problem denial = resource != null && own ? resource.denial(head.peer()) : null;
        if (denial != null) {
            refuse(denial, http, context);
            return;
        }
        CompletableFuture<Decision> decision = Futures.start(() -> decide(head, own, http, context));
        if (Futures.succeeded(decision)) {
            admit(decision.join(), own, http, context);
            return;
        } else if (resource != null && own) {
            resource.beforeWaiting(http.request());
        }
        var suspendable = (ResteasyReactiveContainerRequestContext) context;
        suspendable.suspend();
        // Aborting a request resumes it too.
        VertxRequester.of(http).await(decision, failure -> refuse(Problem.of(failure), http, context), later -> {
            if (admit(later, own, http, context)) {
                suspendable.resume();
            }
        });
    }

    /** The application's own authentication names the client, unless a header that the rules name has done so. */
    private Request readGuarded(RequestHead head, RuleSet rules, ContainerRequestContext context) {
        Request request = guard.reader().direct(head, rules);
        Principal principal = context.getSecurityContext().getUserPrincipal();
        return principal == null
                        || request.get(Request.CLIENT) != null
                        || !rules.attributes().namesClients()
                ? request
                : request.with(Request.CLIENT, principal.getName());
    }

    private CompletableFuture<Decision> decide(
            RequestHead head, boolean own, RoutingContext http, ContainerRequestContext context) {
        RuleSet rules = limiter.rules();
        Request asked = own ? guard.reader().asSent(head, rules) : readGuarded(head, rules, context);
        return guard.reader().identifyAnd(head, rules, asked, request -> {
            String client = request.get(Request.CLIENT);
            http.put(
                    RequestReader.CLIENT,
                    client == null
                            ? request.clientOrAddress()
                            : rules.attributes().shown(Request.CLIENT, client));
            return limiter.decideOrWait(request);
        });
    }

    private boolean admit(Decision decision, boolean own, RoutingContext http, ContainerRequestContext context) {
        if (own || !decision.allowed()) {
            guard.headers().write(decision, http.response().headers()::set);
        } else {
            guard.headers().writeLimits(decision, http.response().headers()::set);
        }
        if (!decision.allowed()) {
            refuse(Problem.of(decision), http, context);
            return false;
        }
        CorsHeaders.write(limiter.rules(), http.request(), own);
        if (decision.settlesLater()) {
            Hold hold = limiter.holds().open(decision);
            http.addHeadersEndHandler(ignored -> {
                var unused = hold.report(
                        http.response().getStatusCode(),
                        ReportedCost.take(http.response().headers()));
            });
            ResteasyReactiveRequestContext exchange = exchange(context);
            exchange.registerCompletionCallback(failure -> {
                var unused = hold.release();
            });
            // Quarkus cancels a stream whose client has hung up, and never reports it as complete.
            http.addEndHandler(ended -> {
                if (exchange.getResult() instanceof Flow.Publisher<?>
                        || (ended.failed() && http.response().headWritten())) {
                    var unused = hold.release();
                }
            });
        }
        return true;
    }

    private void refuse(Problem problem, RoutingContext http, ContainerRequestContext context) {
        CorsHeaders.write(limiter.rules(), http.request(), true);
        exchange(context).setEntityWriter(RateLimitFilter::writeBytes);
        context.abortWith(problem.under(limiter.rules()).toResponse());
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
