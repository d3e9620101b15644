package dev.sluice.server.proxy;

import dev.sluice.engine.Limiter;
import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.hold.Hold;
import dev.sluice.http.ReportedCost;
import dev.sluice.rules.request.Request;
import dev.sluice.server.proxy.body.UsageMeter;
import io.netty.buffer.ByteBuf;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.util.AsciiString;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Works out an admitted request's final cost as its response streams through, and settles its charges. */
final class Bill {
    private static final AsciiString COST = AsciiString.of(ReportedCost.HEADER);

    private final Limiter limiter;
    private final Decision decision;
    private final @Nullable Hold hold;
    private @Nullable Long reported;

    /** The request's size in tokens, or null unless a rule has {@code cost: tokens}. */
    private final @Nullable Long inputTokens;

    private @Nullable UsageMeter meter;
    private boolean failed;
    private boolean usageReported;

    Bill(Limiter limiter, Decision decision) {
        this.limiter = limiter;
        this.decision = decision;
        this.hold = decision.settlesLater() ? limiter.holds().open(decision) : null;
        this.inputTokens = hold == null ? null : inputTokens(decision);
    }

    private static @Nullable Long inputTokens(Decision decision) {
        for (Charge receipt : decision.receipts()) {
            if (receipt.rule().metering().tokens()) {
                Request.Tokens size = receipt.request().tokens();
                return size == null ? 0 : Math.min(size.input(), receipt.cost());
            }
        }
        return null;
    }

    /** Whether the response must be read for an LLM's usage. */
    boolean readsUsage() {
        return inputTokens != null;
    }

    void onContent(ByteBuf content) {
        if (meter != null) {
            meter.read(content);
        }
    }

    /** The backend failed before it began a response, so the client gets an error. */
    void onFailure() {
        failed = true;
    }

    /**
     * Reports the tokens used, once the response has ended or been cut short. If it never began and the backend did not
     * fail, there is no way to know how much was generated, so the estimate stands. Returns null if there is nothing to
     * settle.
     */
    @Nullable
    CompletableFuture<Void> reportUsage(boolean ended) {
        if (hold == null || inputTokens == null || usageReported || (meter == null && !failed)) {
            return null;
        }
        usageReported = true;
        long tokens = meter == null ? 0 : meter.tokens(inputTokens, ended);
        reported = reported == null ? tokens : reported;
        return hold.reportTokens(tokens);
    }

    /**
     * Reports the status and cost from the response's headers, or from its trailers if {@code status} is null. Returns
     * null if there is nothing to settle.
     */
    @Nullable
    CompletableFuture<Void> report(@Nullable Integer status, HttpHeaders headers) {
        Long cost = ReportedCost.parse(headers.get(COST));
        headers.remove(COST);
        reported = reported == null ? cost : reported;
        if (status != null && readsUsage()) {
            failed = status >= 400;
            meter = failed
                    ? null
                    : new UsageMeter(
                            headers.get(HttpHeaderNames.CONTENT_TYPE), headers.get(HttpHeaderNames.CONTENT_ENCODING));
        }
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
        CompletableFuture<Void> usage = reportUsage(false);
        return hold == null ? null : usage == null ? hold.release() : CompletableFuture.allOf(usage, hold.release());
    }

    /** The reported cost, or else the estimate, or else 1. */
    long total() {
        return reported != null
                ? reported
                : decision.receipts().stream()
                        .filter(charge -> charge.rule().metering().reported())
                        .mapToLong(Charge::cost)
                        .findFirst()
                        .orElse(1);
    }
}
