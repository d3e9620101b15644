package dev.sluice.engine;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.rules.limit.Mode;
import dev.sluice.rules.request.Request;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What the limiter can say about a request whose body has not been read. */
public final class BeforeBody {
    private final Limiter limiter;

    BeforeBody(Limiter limiter) {
        this.limiter = limiter;
    }

    /** What must be read from the request's body before it can be decided, or null if nothing must. */
    public @Nullable BodyNeeds needs(Request request) {
        Plans plans = limiter.plans();
        return plans.body().isEmpty() ? null : plans.body().needs(plans.readings(limiter.inRegion(request)));
    }

    /** Refuses a request if a rule would do so whatever its body says. Otherwise the result is empty, and nothing is charged. */
    public CompletableFuture<Optional<Decision>> refuse(Request request) {
        return limiter.ask(charges(request).toList(), Mode.PEEK)
                .thenCompose(peek -> peek.verdict() == Verdict.REFUSED
                        ? limiter.afterAll(completedFuture(peek), Mode.CONSUME).thenApply(Optional::of)
                        : completedFuture(Optional.empty()));
    }

    /** Counts a request whose body could not be used, so that sending such bodies has a limit too. */
    public CompletableFuture<Decision> count(Request request) {
        return limiter.decide(
                charges(request).filter(charge -> !charge.settlesLater()).toList(), Mode.CONSUME, null, 0);
    }

    /** The charges that no body can change, and that make nobody wait. */
    Stream<Charge> charges(Request request) {
        Plans plans = limiter.plans();
        return plans.charges(limiter.inRegion(request)).stream()
                .filter(charge -> !plans.body().mayChange(charge) && !charge.hasQueue());
    }
}
