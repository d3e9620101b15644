package dev.sluice.api;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Reading;
import dev.sluice.engine.node.Engine;
import dev.sluice.rules.request.Request;
import dev.sluice.support.tasks.Futures;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.time.Micros;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Decides in this process, with the same engine as the service. */
final class EmbeddedLimiter extends AsyncLimiter {
    final Engine engine;
    private final Runnable afterEngine;

    /** {@code afterEngine} stops what the engine was given: its clock, and its connection to Redis. */
    EmbeddedLimiter(Engine engine, Runnable afterEngine) {
        this.engine = engine;
        this.afterEngine = afterEngine;
    }

    @Override
    public Permit tryAcquire(Call call) {
        Decision decision;
        try {
            decision = isClosed() ? null : engine.limiter().decideNow(request(call));
        } catch (BadInputException e) {
            throw new IllegalArgumentException(e.getMessage(), e);
        }
        return decision == null ? super.tryAcquire(call) : permit(decision);
    }

    @Override
    CompletableFuture<Permit> decide(Call call, long waitMicros) {
        CompletableFuture<Decision> decision;
        try {
            decision = engine.limiter().decide(request(call), waitMicros);
        } catch (BadInputException e) {
            throw new IllegalArgumentException(e.getMessage(), e);
        }
        return Futures.succeeded(decision)
                ? completedFuture(permit(decision.join()))
                : follow(decision, Runnable::run, this::permit, () -> decision.cancel(false));
    }

    private static Request request(Call call) {
        Request.Builder request = Request.builder().with(Request.CLIENT, call.client);
        if (!call.attributes.isEmpty()) {
            call.attributes.forEach(request::with);
        }
        return (call.cost == null ? request : request.costing(call.cost)).build();
    }

    private Permit permit(Decision decision) {
        if (decision.failed()) {
            return Permit.undecided(false);
        }
        long remaining = Permit.UNKNOWN;
        for (int i = 0; i < decision.receipts().size(); i++) {
            List<Reading> readings = decision.receipts().get(i).readings();
            for (int r = 0; r < readings.size(); r++) {
                long left = readings.get(r).remaining();
                remaining = remaining == Permit.UNKNOWN ? left : Math.min(remaining, left);
            }
        }
        if (decision.settlesLater()) {
            return Permit.grant(remaining, engine.limiter().holds().open(decision)::settle);
        } else if (decision.allowed()) {
            // Most calls report no cost, and they need no hold.
            return Permit.grant(
                    remaining,
                    (cost, status) -> cost == null
                            ? completedFuture(null)
                            : engine.limiter().holds().open(decision).settle(cost, status));
        }
        long wait = decision.waitMicros();
        return Permit.refusal(
                decision.refusing().rule().name(),
                wait == Micros.NEVER ? Permit.UNKNOWN : Micros.ceilMillis(wait),
                remaining);
    }

    @Override
    void shutDown() {
        try {
            engine.close();
        } finally {
            afterEngine.run();
        }
    }
}
