package dev.sluice.http.guard;

import dev.sluice.engine.Asking;
import dev.sluice.engine.Limiter;
import dev.sluice.engine.decision.Decision;
import dev.sluice.http.LimitHeaders;
import dev.sluice.http.Problem;
import dev.sluice.http.RateLimited;
import dev.sluice.http.RequestHead;
import dev.sluice.http.RequestReader;
import dev.sluice.rules.Rule;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.file.CodeRule;
import dev.sluice.rules.file.InvalidRulesException;
import dev.sluice.rules.request.Request;
import dev.sluice.support.tasks.Futures;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Decides the requests to {@link RateLimited} methods. The filter and the interceptor of each framework ask it. */
public final class Guard {
    final Limiter limiter;
    final LimitHeaders headers;
    private final RequestReader reader;
    private final EndpointRules endpoints;

    /**
     * @param enforce puts the rules of annotations in force
     * @param application the application's name, or null if a shared store needs one and there is none
     */
    public Guard(
            Limiter limiter,
            RequestReader reader,
            LimitHeaders headers,
            Consumer<List<CodeRule>> enforce,
            @Nullable String application) {
        this.limiter = limiter;
        this.reader = reader;
        this.headers = headers;
        this.endpoints = new EndpointRules(enforce, application);
    }

    /** Call this at start-up. Throws {@link InvalidRulesException} for a mistake in an annotation. */
    public void register(Collection<Endpoint> all) {
        endpoints.register(all);
    }

    /**
     * Decides a request. The future never fails, because a fault is an answer too. Cancel it if the client hangs up.
     *
     * @param counted the rules to leave out, because they counted the request before the application forwarded it
     */
    public CompletableFuture<Admission> admit(
            Endpoint endpoint, RequestHead head, @Nullable String principal, Set<String> counted) {
        return admit(head, false, rules -> {
            Request request = reader.direct(head, rules);
            // The application's own authentication names the client, unless a header that the rules name has done so.
            boolean named =
                    request.get(Request.CLIENT) != null || !rules.attributes().namesClients();
            Request selected = endpoints.select(endpoint, named ? request : request.with(Request.CLIENT, principal));
            if (counted.isEmpty()) {
                return selected;
            }
            Stream<String> names = selected.onlyRules() == null
                    ? rules.rules().stream().map(Rule::name)
                    : selected.onlyRules().stream();
            return selected.copy()
                    .onlyRules(names.filter(name -> !counted.contains(name)).collect(Collectors.toSet()));
        });
    }

    /** The same for Sluice's own sample resource, which believes headers as they are sent. */
    public CompletableFuture<Admission> admitAsSent(RequestHead head) {
        return admit(head, true, rules -> reader.asSent(head, rules));
    }

    private CompletableFuture<Admission> admit(RequestHead head, boolean own, Function<RuleSet, Request> read) {
        RuleSet rules = limiter.rules();
        Admission admission = new Admission(this, rules, head.headers(), own);
        CompletableFuture<Decision> decision =
                Futures.start(() -> reader.identifyAnd(head, rules, read.apply(rules), request -> {
                    admission.identify(request);
                    return limiter.decide(request, Asking.IN_TURN);
                }));
        if (Futures.succeeded(decision)) {
            return CompletableFuture.completedFuture(admission.follow(decision.join()));
        }
        CompletableFuture<Admission> answer = new CompletableFuture<>();
        var unused = decision.whenComplete((made, failure) -> {
            if (!answer.complete(
                    failure == null ? admission.follow(made) : admission.refuse(Problem.of(Futures.cause(failure))))) {
                admission.release();
            }
        });
        var unusedWatch = answer.whenComplete((given, hungUp) -> decision.cancel(false));
        return answer;
    }

    /** The answer to a request that is turned away before any rule is asked. */
    public Admission deny(RequestHead head, Problem problem) {
        return new Admission(this, limiter.rules(), head.headers(), true).refuse(problem);
    }
}
