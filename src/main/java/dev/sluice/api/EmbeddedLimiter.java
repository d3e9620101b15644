package dev.sluice.api;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.engine.batch.Decision;
import dev.sluice.engine.decision.Reading;
import dev.sluice.engine.decision.Receipt;
import dev.sluice.engine.node.Engine;
import dev.sluice.rules.request.Request;
import dev.sluice.support.tasks.Futures;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.time.Micros;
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
    CompletableFuture<Permit> decide(Call call, long waitMicros) {
        CompletableFuture<Decision> decision;
        try {
            Request.Builder request = Request.builder().with(Request.CLIENT, call.client);
            if (!call.attributes.isEmpty()) {
                call.attributes.forEach(request::with);
            }
            decision = engine.limiter()
                    .decide((call.cost == null ? request : request.costing(call.cost)).build(), waitMicros);
        } catch (BadInputException e) {
            throw new IllegalArgumentException(e.getMessage(), e);
        }
        return Futures.succeeded(decision)
                ? completedFuture(permit(decision.join()))
                : follow(decision, Runnable::run, this::permit, () -> decision.cancel(false));
    }

    private Permit permit(Decision decision) {
        if (decision.failed()) {
            return Permit.undecided(false);
        }
        long remaining = Permit.UNKNOWN;
        for (Receipt receipt : decision.result().receipts()) {
            for (Reading reading : receipt.readings()) {
                remaining =
                        remaining == Permit.UNKNOWN ? reading.remaining() : Math.min(remaining, reading.remaining());
            }
        }
        if (decision.allowed()) {
            return Permit.grant(
                    remaining,
                    decision.settlesLater()
                            ? (cost, status) -> engine.limiter().permits().settle(decision, cost, status)
                            : null);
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
