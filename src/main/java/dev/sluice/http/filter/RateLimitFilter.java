package dev.sluice.http.filter;

import static java.util.Objects.requireNonNull;

import dev.sluice.http.Problem;
import dev.sluice.http.RequestHead;
import dev.sluice.http.RequestReader;
import dev.sluice.http.guard.Admission;
import dev.sluice.http.guard.Endpoint;
import dev.sluice.http.guard.Guard;
import dev.sluice.http.vertx.Answers;
import dev.sluice.http.vertx.VertxHeads;
import dev.sluice.http.vertx.VertxRequester;
import io.vertx.core.MultiMap;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.ext.web.RoutingContext;
import jakarta.ws.rs.container.ContainerRequestContext;
import jakarta.ws.rs.container.ContainerRequestFilter;
import jakarta.ws.rs.core.Response;
import java.security.Principal;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Flow;
import org.jboss.resteasy.reactive.server.core.LazyResponse;
import org.jboss.resteasy.reactive.server.core.ResteasyReactiveRequestContext;
import org.jboss.resteasy.reactive.server.core.ServerSerialisers;
import org.jboss.resteasy.reactive.server.spi.ResteasyReactiveContainerRequestContext;
import org.jspecify.annotations.Nullable;

/** Asks the guard about each request to one method, and translates the answer for Quarkus REST. */
final class RateLimitFilter implements ContainerRequestFilter {
    private final Class<?> resource;
    private final Endpoint endpoint;
    private volatile @Nullable Guard guard;
    private volatile @Nullable OwnResource own;

    RateLimitFilter(Class<?> resource, Endpoint endpoint) {
        this.resource = resource;
        this.endpoint = endpoint;
    }

    Endpoint endpoint() {
        return endpoint;
    }

    void bind(Guard started, @Nullable OwnResource sample) {
        guard = started;
        own = sample != null && sample.type() == resource ? sample : null;
    }

    @Override
    public void filter(ContainerRequestContext context) {
        var suspendable = (ResteasyReactiveContainerRequestContext) context;
        RoutingContext http = exchange(context).serverRequest().unwrap(RoutingContext.class);
        CompletableFuture<Admission> admission = ask(VertxHeads.of(http.request()), context);
        if (admission.isDone()) {
            answer(admission.join(), http, context);
            return;
        }
        Optional.ofNullable(own).ifPresent(sample -> sample.beforeWaiting(http.request()));
        suspendable.suspend();
        VertxRequester.of(http).await(admission, failure -> abort(Problem.of(failure), context), later -> {
            answer(later, http, context);
            // Aborting a request has resumed it already.
            if (later.refusal() == null) {
                suspendable.resume();
            }
        });
    }

    private CompletableFuture<Admission> ask(RequestHead head, ContainerRequestContext context) {
        Guard asked = requireNonNull(guard);
        OwnResource sample = own;
        if (sample == null) {
            Principal principal = context.getSecurityContext().getUserPrincipal();
            return asked.admit(endpoint, head, principal == null ? null : principal.getName(), Set.of());
        }
        Problem denial = sample.denial(head.peer());
        return denial == null ? asked.admitAsSent(head) : CompletableFuture.completedFuture(asked.deny(head, denial));
    }

    private void answer(Admission admission, RoutingContext http, ContainerRequestContext context) {
        admission.writeHeaders(http.response().headers()::set);
        Problem refusal = admission.refusal();
        if (refusal != null) {
            abort(refusal, context);
            return;
        } else if (own != null) {
            http.put(RequestReader.CLIENT, admission.client());
        }
        if (admission.settlesLater()) {
            settleAtTheEnd(admission, http, exchange(context));
        }
    }

    private static void settleAtTheEnd(
            Admission admission, RoutingContext http, ResteasyReactiveRequestContext exchange) {
        http.addHeadersEndHandler(ignored -> report(admission, http.response(), exchange.getResponse()));
        exchange.registerCompletionCallback(failure -> admission.release());
        // Quarkus cancels a stream whose client has hung up, and never reports it as complete.
        http.addEndHandler(ended -> {
            if (exchange.getResult() instanceof Flow.Publisher<?>
                    || (ended.failed() && http.response().headWritten())) {
                admission.release();
            }
        });
    }

    /** Quarkus may copy the status and the headers of a method's response to Vert.x only after this has run. */
    private static void report(Admission admission, HttpServerResponse sent, @Nullable LazyResponse returned) {
        int status = sent.getStatusCode();
        String cost = sent.headers().get(Admission.COST_HEADER);
        sent.headers().remove(Admission.COST_HEADER);
        MultiMap headers = MultiMap.caseInsensitiveMultiMap().addAll(sent.headers());
        if (returned != null && returned.isCreated()) {
            Response response = returned.get();
            status = response.getStatus();
            cost = cost == null ? response.getHeaderString(Admission.COST_HEADER) : cost;
            response.getHeaders().remove(Admission.COST_HEADER);
            response.getStringHeaders().forEach(headers::add);
        }
        admission.report(status, headers::getAll, cost);
    }

    private static void abort(Problem problem, ContainerRequestContext context) {
        exchange(context).setEntityWriter(RateLimitFilter::writeBytes);
        context.abortWith(Answers.response(problem));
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
