package dev.sluice.server.proxy;

import dev.sluice.engine.Limiter;
import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Receipt;
import dev.sluice.engine.hold.Hold;
import dev.sluice.http.ReportedCost;
import dev.sluice.server.transport.EventLoops;
import io.netty.handler.codec.http.HttpHeaders;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Works out what an admitted request comes to as its response passes, and settles its charges. */
final class Bill {
    private final Limiter limiter;
    private final Decision decision;
    private final @Nullable Hold hold;
    private @Nullable Long reported;

    Bill(Limiter limiter, Decision decision) {
        this.limiter = limiter;
        this.decision = decision;
        this.hold = decision.settlesLater() ? limiter.holds().open(decision) : null;
    }

    /** Takes in the response's head, or without a status its trailers. Returns null if there is nothing to settle. */
    @Nullable
    CompletableFuture<Void> report(@Nullable Integer status, HttpHeaders headers) {
        Long cost = headers.contains(ReportedCost.HEADER) ? ReportedCost.take(EventLoops.view(headers)) : null;
        reported = reported == null ? cost : reported;
        return hold == null ? null : hold.report(status, cost);
    }

    /** Whether the backend has yet to report the cost. */
    boolean awaitsCost() {
        return hold != null && hold.awaitsCost();
    }

    /** The shortest timeout of the request's slots, or 0 if it has none. */
    long slotMicros() {
        return hold == null ? 0 : hold.timeoutMicros();
    }

    /** Settles what is left. A request that never reached a backend is charged nothing. */
    @Nullable
    CompletableFuture<Void> close(boolean reached) {
        if (!reached) {
            reported = 0L;
            return (hold == null ? limiter.holds().open(decision) : hold).cancel();
        }
        return hold == null ? null : hold.release();
    }

    /** The reported cost, or else the estimate, or else 1. */
    long total() {
        return reported != null
                ? reported
                : decision.receipts().stream()
                        .map(Receipt::charge)
                        .filter(charge -> charge.rule().metering().reported())
                        .mapToLong(Charge::cost)
                        .findFirst()
                        .orElse(1);
    }
}
