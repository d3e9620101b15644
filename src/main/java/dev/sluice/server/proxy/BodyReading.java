package dev.sluice.server.proxy;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.engine.Asking;
import dev.sluice.engine.BodyNeeds;
import dev.sluice.engine.Limiter;
import dev.sluice.engine.decision.Decision;
import dev.sluice.rules.request.Address;
import dev.sluice.rules.request.Request;
import dev.sluice.server.proxy.body.RequestBody;
import dev.sluice.server.proxy.io.BodyRoom;
import dev.sluice.support.tasks.Futures;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.EventLoop;
import io.netty.handler.codec.http.DefaultLastHttpContent;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.util.ReferenceCountUtil;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Decides a request whose body the rules inspect. The body is buffered in the exchange's upload, from which the backend
 * later gets it. A long body needs a claim on the {@link BodyRoom}. Everything except the parsing of a long
 * body runs on the exchange's event loop.
 */
final class BodyReading {
    /** A longer or compressed body is parsed on a worker thread, because it would block the event loop. */
    private static final int MAX_PARSED_INLINE = 32 * 1024;

    /** A longer body needs a claim. Any request may hold this much while it is being decided. */
    private static final int MAX_UNCLAIMED = 64 * 1024;

    private static final int STEP_BYTES = 256 * 1024;
    private static final int MAX_IN_STEPS = 2 * 1024 * 1024;

    private static final long INSIST_NANOS = TimeUnit.SECONDS.toNanos(2);

    private final Exchange exchange;
    private final HttpProxy proxy;
    private final Request request;
    private final RequestBody body;
    private final CompletableFuture<Request> described = new CompletableFuture<>();

    private final boolean onlyObserved;
    private BodyRoom.@Nullable Claim claim;

    private BodyReading(Exchange exchange, Request request, BodyNeeds needs) {
        this.onlyObserved = needs.required().isEmpty() && !needs.tokens();
        this.exchange = exchange;
        this.proxy = exchange.client.proxy();
        this.request = request;
        this.body = new RequestBody(
                needs,
                exchange.request.headers().getAll(HttpHeaderNames.CONTENT_TYPE),
                exchange.request.headers().getAll(HttpHeaderNames.CONTENT_ENCODING),
                (int) proxy.options.maxBodyBytes());
    }

    /** Call this on any thread. Cancel the future if the client hangs up. */
    static CompletableFuture<Decision> decide(Exchange exchange, Request request, BodyNeeds needs) {
        Limiter limiter = exchange.client.proxy().parts.limiter();
        BodyReading reading = new BodyReading(exchange, request, needs);
        if (HttpUtil.getContentLength(exchange.request, 0L) <= reading.proxy.options.maxBodyBytes()) {
            exchange.upload.leaveToRules();
        }
        return Futures.then(
                limiter.beforeBody().refuse(request),
                refusal -> refusal.map(CompletableFuture::completedFuture).orElseGet(reading::readAndDecide));
    }

    private CompletableFuture<Decision> readAndDecide() {
        exchange.loop().execute(this::start);
        return Futures.then(described, known -> proxy.parts.limiter().decide(known, Asking.IN_TURN));
    }

    private void start() {
        long declared = HttpUtil.getContentLength(exchange.request, 0L);
        if (declared > proxy.options.maxBodyBytes()) {
            giveUp(declared);
            return;
        }
        exchange.upload.stopReadingAhead();
        if (declared > MAX_UNCLAIMED) {
            claimRoom(declared);
        } else {
            exchange.upload.gatherFor(this);
        }
    }

    private void claimRoom(long bytes) {
        EventLoop loop = exchange.loop();
        BodyRoom.Claim made = proxy.parts
                .bodiesForRules()
                .claim(
                        origin(),
                        bytes,
                        () -> loop.execute(() -> exchange.upload.gatherFor(this)),
                        () -> loop.execute(this::onNoRoom));
        claim = made;
        exchange.upload.flow.cover(made);
        if (made.bytes() == 0 && onlyObserved) {
            made.close();
            onNoRoom();
        } else if (made.bytes() == 0) {
            insistLater(made, INSIST_NANOS);
        }
    }

    /**
     * Claims one more small increment for a body of unknown length, if it is available without waiting. Most such
     * bodies are far below the maximum size, so this avoids claiming the maximum. The increments come from the waiters'
     * pool, because half-read bodies in the rules' pool could deadlock.
     */
    private boolean takeStep(long bytes) {
        return bytes < MAX_IN_STEPS && claimAtOnce(proxy.parts.bodiesOfWaiters(), STEP_BYTES);
    }

    private boolean claimAtOnce(BodyRoom room, long bytes) {
        BodyRoom.Claim made = room.claim(origin(), bytes, () -> {}, () -> {});
        boolean taken = made.bytes() > 0;
        if (taken) {
            exchange.upload.flow.cover(made);
        } else {
            made.close();
        }
        return taken;
    }

    /** Refuses the request, unless only shadow rules want its body: they must never refuse or delay a request. */
    private void onNoRoom() {
        if (onlyObserved) {
            exchange.upload.stopGathering();
            giveUp(0);
        } else {
            exchange.turnAway();
        }
    }

    private void insistLater(BodyRoom.Claim waiting, long waitedNanos) {
        Runnable insist = () -> {
            if (!waiting.insist()) {
                return;
            } else if (waitedNanos < BodyRoom.PATIENCE_NANOS) {
                insistLater(waiting, waitedNanos + INSIST_NANOS);
            } else {
                exchange.turnAway();
            }
        };
        var timer = exchange.loop().schedule(insist, INSIST_NANOS, TimeUnit.NANOSECONDS);
        exchange.whenGone(() -> timer.cancel(false));
    }

    private Address origin() {
        return requireNonNullElse(request.address(), exchange.client.account().peer());
    }

    /** Returns whether it wants more of the body. */
    boolean onProgress(long bytes, boolean ended) {
        if (bytes > proxy.options.maxBodyBytes()) {
            giveUp(bytes);
            return false;
        } else if (!ended
                && claim == null
                && bytes > MAX_UNCLAIMED + exchange.upload.flow.coveredBytes()
                && !takeStep(bytes)) {
            claimRoom(proxy.options.maxBodyBytes());
            return false;
        } else if (ended) {
            if (claim != null) {
                claim.shrinkTo(bytes);
            }
            AtomicReference<@Nullable ByteBuf> gathered = new AtomicReference<>(exchange.upload.flow.gathered());
            // Free the body at once if the client disconnects, because it would otherwise wait for the parser without
            // being counted against any memory limit.
            Runnable free = () -> ReferenceCountUtil.release(gathered.getAndSet(null));
            exchange.whenGone(free);
            if (bytes > MAX_PARSED_INLINE || body.isCompressed()) {
                proxy.parts.parser().add(origin().site(), () -> parse(gathered.getAndSet(null)), () -> {
                    free.run();
                    exchange.loop().execute(this::onNoRoom);
                });
            } else {
                parse(gathered.getAndSet(null));
            }
        }
        return !ended;
    }

    private void parse(@Nullable ByteBuf gathered) {
        if (gathered != null) {
            describe(() -> {
                try {
                    return body.addTo(
                            request,
                            ByteBufUtil.getBytes(gathered),
                            exchange.inquiry.route().askUsage());
                } finally {
                    gathered.release();
                }
            });
        }
    }

    private void giveUp(long bytes) {
        describe(() -> body.addToUnread(request, bytes));
    }

    private void describe(Supplier<RequestBody.Described> description) {
        var unused = Futures.start(() -> completedFuture(description.get()))
                .whenComplete((known, failure) -> exchange.loop().execute(() -> {
                    if (failure == null) {
                        byte[] changed = known.changedBody();
                        if (changed == null || forwardInstead(changed)) {
                            described.complete(known.request());
                        }
                    } else {
                        Futures.forwardFailure(
                                proxy.parts.limiter().beforeBody().countAndFail(request, failure), described);
                    }
                }));
    }

    /** Returns false, and turns the request away, if the body was compressed and there is no room for it unpacked. */
    private boolean forwardInstead(byte[] changed) {
        long uncovered = changed.length - exchange.upload.flow.coveredBytes();
        if (body.isCompressed() && uncovered > MAX_UNCLAIMED && !claimAtOnce(proxy.parts.bodiesForRules(), uncovered)) {
            exchange.turnAway();
            return false;
        }
        exchange.askedForUsage = true;
        exchange.request
                .headers()
                .remove(HttpHeaderNames.CONTENT_ENCODING)
                .remove(HttpHeaderNames.TRANSFER_ENCODING)
                .remove(HttpHeaderNames.TRAILER)
                .setInt(HttpHeaderNames.CONTENT_LENGTH, changed.length);
        exchange.upload.flow.replaceWaiting(new DefaultLastHttpContent(Unpooled.wrappedBuffer(changed)));
        return true;
    }
}
