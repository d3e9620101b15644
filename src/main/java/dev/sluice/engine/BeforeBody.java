package dev.sluice.engine;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.rules.limit.Mode;
import dev.sluice.rules.request.Request;
import dev.sluice.support.tasks.Futures;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Makes the decisions that are possible before a request's body has been read. */
public record BeforeBody(Limiter limiter) {

    /** What must be read from the request's body before it can be decided, or null if nothing must. */
    public @Nullable BodyNeeds needs(Request request) {
        Plans plans = limiter.plans();
        return plans.body().isEmpty() ? null : plans.body().needs(plans.readings(limiter.inRegion(request)));
    }

    /**
     * Refuses a request if a rule would refuse it regardless of its body. Otherwise, returns an empty result and
     * charges nothing.
     */
    public CompletableFuture<Optional<Decision>> refuse(Request request) {
        return limiter.ask(charges(request).toList(), Mode.PEEK)
                .thenCompose(peek -> peek.verdict() == Verdict.REFUSED
                        ? limiter.afterAll(completedFuture(peek), Mode.CONSUME).thenApply(Optional::of)
                        : completedFuture(Optional.empty()));
    }

    /** Charges a request that cannot be put to all its rules, so that such requests are rate limited too, and then fails with the cause. */
    public CompletableFuture<Decision> countAndFail(Request request, Throwable cause) {
        return Futures.start(() -> count(request)).thenCompose(counted -> failedFuture(cause));
    }

    private CompletableFuture<Decision> count(Request request) {
        Stream<Charge> immediate = charges(request).filter(charge -> !charge.settlesLater());
        return limiter.decide(immediate.toList(), Mode.CONSUME, null, 0);
    }

    /** Like {@link #countAndFail}, except that a rule's refusal comes first. */
    public CompletableFuture<Decision> refuseOrFail(Request request, Throwable cause) {
        return refuse(request)
                .thenCompose(refusal ->
                        refusal.map(CompletableFuture::completedFuture).orElseGet(() -> countAndFail(request, cause)));
    }

    /** Returns the charges that do not depend on the body and whose rules have no queue. */
    Stream<Charge> charges(Request request) {
        Plans plans = limiter.plans();
        return plans.charges(limiter.inRegion(request)).stream()
                .filter(charge -> !plans.body().mayChange(charge) && !charge.hasQueue());
    }
}
