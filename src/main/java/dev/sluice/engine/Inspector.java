package dev.sluice.engine;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Store;
import dev.sluice.engine.queue.Queues;
import dev.sluice.rules.limit.Mode;
import dev.sluice.rules.request.Request;
import dev.sluice.support.time.Clock;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Reads and resets the limiter's counters. Nothing here is charged, and nothing shows in the statistics. */
public record Inspector(Limiter limiter, Store store, Queues queues, Clock clock) {

    /**
     * Returns the named rule's charge for a request, whether or not the rule matches it. The request may name a region
     * other than this node's.
     */
    public Charge charge(String rule, Request request) {
        return limiter.plans().charge(rule, inOwnOrGivenRegion(request));
    }

    Request inOwnOrGivenRegion(Request request) {
        return request.get(Request.REGION) == null ? limiter.inRegion(request) : request;
    }

    /** Returns the sender's usage of its own limits. If the sender is banned, the answer contains only the ban. */
    public CompletableFuture<Decision> usage(Request request) {
        List<Charge> bans = limiter.rules().hasBans()
                ? limiter.beforeBody().charges(request).filter(Charge::isBan).toList()
                : List.of();
        return peek(bans)
                .thenCompose(ban -> ban.allowed()
                        ? peek(limiter.plans().ownCharges(limiter.inRegion(request)))
                        : completedFuture(ban));
    }

    /** What the store would answer to these charges. */
    CompletableFuture<Decision> peek(List<Charge> charges) {
        return limiter.ask(charges, Mode.PEEK).thenApply(decision -> decision.withBlockEnds(clock));
    }

    /** Reads the charge's counter, even that of a shadow rule. */
    public CompletableFuture<Decision> read(Charge charge) {
        return store.decideAlone(charge, Mode.PEEK).thenApply(decision -> decision.withBlockEnds(clock));
    }

    /** Resets the charge's counter. The future fails if the store is unavailable. */
    public CompletableFuture<Void> reset(Charge charge) {
        return store.reset(charge.spec(), charge.key()).thenRun(() -> queues.wake(charge));
    }
}
