package dev.sluice.server.proxy;

import dev.sluice.engine.Limiter;
import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.hold.Hold;
import dev.sluice.http.ReportedCost;
import dev.sluice.rules.Response;
import dev.sluice.server.audit.AccessLog;
import dev.sluice.server.proxy.llm.UsageMeter;
import io.netty.buffer.ByteBuf;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.util.AsciiString;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Works out an admitted request's final cost as its response streams through, and settles its charges. */
final class Bill {
    private static final AsciiString COST = AsciiString.of(ReportedCost.HEADER);

    private final Limiter limiter;
    private final Decision decision;
    private final @Nullable Hold hold;
    private @Nullable Long reported;

    private final @Nullable TokenBill tokens;
    private final boolean askedForUsage;
    private @Nullable UsageMeter meter;
    private @Nullable Response response;

    private boolean failed;
    private boolean usageReported;

    Bill(HttpProxy.Parts parts, Decision decision, boolean askedForUsage) {
        this.limiter = parts.limiter();
        this.decision = decision;
        this.askedForUsage = askedForUsage;
        this.hold = decision.settlesLater() ? limiter.holds().open(decision) : null;
        this.tokens = hold == null ? null : TokenBill.of(decision, parts.figures());
    }

    /** Whether the response must be read for an LLM's usage. */
    boolean readsUsage() {
        return tokens != null || askedForUsage;
    }

    /** Reads a part of the response, and returns what the client gets in its place. */
    HttpContent read(HttpContent part) {
        ByteBuf kept = meter == null ? null : meter.read(part.content(), part instanceof LastHttpContent);
        if (meter == null || !meter.hidesUsage()) {
            return part;
        }
        HttpContent shorter = part.replace(kept);
        part.release();
        return shorter;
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
        if (hold == null || tokens == null || usageReported || (meter == null && !failed)) {
            return null;
        }
        usageReported = true;
        if (meter == null) {
            tokens.onFailure();
        } else {
            tokens.onAnswer(meter, ended);
        }
        return hold.reportUsage(tokens::costOf);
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
        Response begun = status == null || hold == null ? null : new Response(status, headers::getAll);
        if (status != null && readsUsage()) {
            response = begun;
            failed = status >= 300;
            meter = failed
                    ? null
                    : new UsageMeter(
                            headers.get(HttpHeaderNames.CONTENT_TYPE),
                            askedForUsage && !headers.contains(HttpHeaderNames.CONTENT_ENCODING));
            if (meter != null && meter.hidesUsage()) {
                headers.remove(HttpHeaderNames.CONTENT_LENGTH);
            }
        }
        return hold == null ? null : hold.report(begun, cost);
    }

    /** Starts to watch the request's upload, or returns null if it has no automatic slot. */
    @Nullable
    SlowUpload watchUpload(Exchange exchange, Forwarding forwarding) {
        for (Charge receipt : decision.receipts()) {
            if (hold != null && receipt.isAuto()) {
                return new SlowUpload(exchange, forwarding, receipt.request(), hold);
            }
        }
        return null;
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
            Optional.ofNullable(tokens).ifPresent(TokenBill::onFailure);
            return (hold == null ? limiter.holds().open(decision) : hold).cancel();
        }
        CompletableFuture<Void> usage = reportUsage(false);
        return hold == null ? null : usage == null ? hold.release() : CompletableFuture.allOf(usage, hold.release());
    }

    AccessLog.@Nullable Metered metered() {
        return tokens == null ? null : tokens.forLog(response);
    }

    /** The reported cost, or else the tokens, or else the estimate, or else 1. */
    long total() {
        return reported != null
                ? reported
                : tokens != null
                        ? tokens.tokens()
                        : decision.receipts().stream()
                                .filter(charge -> charge.rule().metering().reported())
                                .mapToLong(Charge::cost)
                                .findFirst()
                                .orElse(1);
    }
}
