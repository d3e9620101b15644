package dev.sluice.server.proxy;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.engine.BodyNeeds;
import dev.sluice.engine.Limiter;
import dev.sluice.engine.decision.Decision;
import dev.sluice.rules.request.Request;
import dev.sluice.server.proxy.body.RequestBody;
import dev.sluice.support.tasks.Futures;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.util.ReferenceCountUtil;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Decides a request whose body the rules look at. The body waits in the exchange's upload, where it is counted like any other,
 * and from where the backend later gets the same bytes. All but the parsing of a long body runs on the exchange's event loop.
 */
final class BodyReading {
    /** A longer body would hold the event loop up. */
    private static final int MAX_PARSED_INLINE = 32 * 1024;

    private final Exchange exchange;
    private final HttpProxy proxy;
    private final Request request;
    private final RequestBody body;
    private final CompletableFuture<Request> described = new CompletableFuture<>();

    private BodyReading(Exchange exchange, Request request, BodyNeeds needs) {
        this.exchange = exchange;
        this.proxy = exchange.client.proxy();
        this.request = request;
        this.body = new RequestBody(
                needs,
                exchange.request.headers().getAll(HttpHeaderNames.CONTENT_TYPE),
                exchange.request.headers().getAll(HttpHeaderNames.CONTENT_ENCODING));
    }

    /** Call this on any thread. Cancel the future if the client hangs up. */
    static CompletableFuture<Decision> decide(Exchange exchange, Request request, BodyNeeds needs) {
        Limiter limiter = exchange.client.proxy().parts.limiter();
        BodyReading reading = new BodyReading(exchange, request, needs);
        return Futures.then(
                limiter.beforeBody().refuse(request),
                refusal -> refusal.map(CompletableFuture::completedFuture).orElseGet(reading::readAndDecide));
    }

    private CompletableFuture<Decision> readAndDecide() {
        exchange.loop().execute(this::start);
        return Futures.then(described, proxy.parts.limiter()::decideOrWait);
    }

    private void start() {
        long declared = HttpUtil.getContentLength(exchange.request, 0L);
        if (declared > proxy.options.maxBodyBytes()) {
            giveUp(declared);
        } else {
            exchange.gatherBody(this);
        }
    }

    /** Returns whether it wants more of the body. */
    boolean onProgress(long bytes, boolean ended) {
        if (bytes > proxy.options.maxBodyBytes()) {
            giveUp(bytes);
            return false;
        } else if (ended) {
            AtomicReference<@Nullable ByteBuf> gathered = new AtomicReference<>(exchange.upload.gathered());
            // A hang-up frees the body at once, because it is no longer counted while it waits for the parser.
            exchange.whenGone(() -> ReferenceCountUtil.release(gathered.getAndSet(null)));
            Executor parser = bytes > MAX_PARSED_INLINE ? proxy.parts.parser() : Runnable::run;
            parser.execute(() -> parse(gathered.getAndSet(null)));
        }
        return !ended;
    }

    private void parse(@Nullable ByteBuf gathered) {
        if (gathered != null) {
            describe(() -> {
                try {
                    return body.addTo(request, ByteBufUtil.getBytes(gathered));
                } finally {
                    gathered.release();
                }
            });
        }
    }

    private void giveUp(long bytes) {
        describe(() -> body.addToUnread(request, bytes, proxy.options.maxBodyBytes()));
    }

    private void describe(Supplier<Request> description) {
        var unused = Futures.start(() -> completedFuture(description.get()))
                .whenComplete((known, failure) -> exchange.loop().execute(() -> {
                    if (failure == null) {
                        described.complete(known);
                    } else {
                        var unusedCount = Futures.start(
                                        () -> proxy.parts.limiter().beforeBody().count(request))
                                .whenComplete((counted, fault) -> described.completeExceptionally(
                                        fault == null ? failure : Futures.cause(fault)));
                    }
                }));
    }
}
