package dev.sluice.server.proxy;

import static java.util.Objects.requireNonNull;

import dev.sluice.engine.decision.Decision;
import dev.sluice.http.Problem;
import dev.sluice.server.proxy.backend.BackendConnection;
import dev.sluice.server.proxy.backend.Backends;
import dev.sluice.server.proxy.backend.Pool;
import dev.sluice.server.proxy.backend.ProxyRoute;
import dev.sluice.server.proxy.head.HeadChecks;
import dev.sluice.server.proxy.head.RequestHeaders;
import dev.sluice.server.proxy.head.ResponseHeaders;
import dev.sluice.server.proxy.io.Sockets;
import dev.sluice.server.transport.PeerLimits;
import dev.sluice.support.tasks.Futures;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.text.Words;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelException;
import io.netty.handler.codec.http.DefaultFullHttpRequest;
import io.netty.handler.codec.http.DefaultHttpRequest;
import io.netty.handler.codec.http.EmptyHttpHeaders;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.util.ReferenceCountUtil;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Takes one admitted request to a backend, and hands the response to its {@link Exchange} and its {@link Bill}.
 *
 * <p>It owns a connection to the backend until the final response has ended. That connection is used again only if the exchange
 * on it was complete and unambiguous, so no part of one client's response can reach another.
 */
final class Forwarding implements BackendConnection.User {
    private static final ThrottledLog LOG = new ThrottledLog(Forwarding.class);
    private static final ThrottledLog TIMEOUTS = new ThrottledLog(Forwarding.class);
    private static final Problem UNREACHABLE = new Problem(502, "The backend cannot be reached");
    private static final Problem TOO_SLOW = new Problem(504, "The backend did not answer in time");
    private static final Set<HttpMethod> IDEMPOTENT = Set.of(
            HttpMethod.GET, HttpMethod.HEAD, HttpMethod.OPTIONS, HttpMethod.TRACE, HttpMethod.PUT, HttpMethod.DELETE);

    /** No further backend is tried after this long. */
    private static final long CONNECTING_NANOS = TimeUnit.SECONDS.toNanos(10);

    private enum Stage {
        CONNECTING,
        AWAITING_HEADERS,
        RESPONDING,
        ENDED
    }

    private final Exchange exchange;
    private final HttpProxy proxy;
    private final HttpRequest request;
    private final ProxyRoute route;
    private final Bill bill;
    private final Pool pool;
    private final BackendChoice choice;
    private @Nullable BackendConnection connection;
    private @Nullable HttpResponse switching;

    private @Nullable String clientsHost;
    private @Nullable String keepAlive;

    private @Nullable ScheduledFuture<?> lastWait;
    private @Nullable SlowUpload slowUpload;
    private @Nullable Decision refusal;
    private Stage stage = Stage.CONNECTING;
    private final long admittedNanos;
    private long sentNanos;

    private boolean upgrading;
    private boolean interim;
    private boolean reusable;
    private boolean mayHaveTrailers;
    private boolean cutBySluice;

    /** Nobody wants the response any more, but the backend may still be working on it. */
    private boolean abandoned;

    Forwarding(Exchange exchange, Decision decision) {
        this.exchange = exchange;
        this.route = exchange.inquiry.route();
        this.admittedNanos = exchange.client.nowNanos();
        this.proxy = exchange.client.proxy();
        this.request = exchange.request;
        this.bill = new Bill(proxy.parts, decision, exchange.askedForUsage);
        this.pool = exchange.client.poolFor(request.headers());
        this.choice = new BackendChoice(pool, route.backends());
    }

    void start(@Nullable String clientsName) {
        clientsHost = request.headers().get(HttpHeaderNames.HOST);
        upgrading = RequestHeaders.prepare(
                request, exchange.client.peer(), proxy.attributes(), route, clientsName, exchange.canUpgrade());
        if (bill.readsUsage()) {
            request.headers().set(HttpHeaderNames.ACCEPT_ENCODING, HttpHeaderValues.IDENTITY);
        }

        connect(admittedNanos, "it has no address");
    }

    private void connect(long nowNanos, String causeIfNoneIsLeft) {
        Backends.Target chosen = choice.next(nowNanos);
        stage = Stage.CONNECTING;
        if (chosen == null) {
            fail(causeIfNoneIsLeft);
            return;
        }
        connection = choice.isRepeated()
                ? null
                : pool.take(chosen, exchange.client.account().peer(), this);
        if (connection != null) {
            send(nowNanos);
            return;
        }
        try {
            connection = pool.open(chosen, exchange.client.account().peer(), this);
        } catch (ChannelException noSocket) {
            fail(String.valueOf(Futures.cause(noSocket)));
        }
    }

    @Override
    public void onConnected() {
        send(exchange.client.nowNanos());
    }

    private void send(long nowNanos) {
        sentNanos = nowNanos;
        BackendConnection backend = requireNonNull(connection);
        stage = Stage.AWAITING_HEADERS;
        RequestHeaders.address(request.headers(), choice.upstream(), clientsHost, route.headers());
        backend.awaitResponse(request.method().equals(HttpMethod.HEAD));
        exchange.download.flow.from(backend.channel());
        // Write failures are ignored here. They surface as a closed connection, after any response from the backend has
        // been read.
        if (exchange.upload.hasBody) {
            var unused = backend.channel()
                    .writeAndFlush(new DefaultHttpRequest(
                            HttpVersion.HTTP_1_1, request.method(), request.uri(), request.headers()));
            exchange.upload.sendTo(backend);
            slowUpload = exchange.upload.hasEnded() ? null : bill.watchUpload(exchange, this);
        } else {
            var unused = backend.channel()
                    .writeAndFlush(new DefaultFullHttpRequest(
                            HttpVersion.HTTP_1_1,
                            request.method(),
                            request.uri(),
                            Unpooled.EMPTY_BUFFER,
                            request.headers(),
                            EmptyHttpHeaders.INSTANCE));
        }
    }

    /** Sends the end of a body that was held back. The backend's time starts again. */
    void finishUpload() {
        sentNanos = exchange.client.nowNanos();
        exchange.upload.sendTo(requireNonNull(connection));
    }

    /** Ends a request that got no slot for the end of its body. It is charged like one whose backend has failed. */
    void refuse(Problem problem, @Nullable Decision decision) {
        refusal = decision;
        bill.onFailure();
        exchange.answer(answers -> answers.refusal(problem, decision));
        end();
    }

    private void stopWatchingUpload() {
        if (slowUpload != null) {
            slowUpload.stop();
        }
    }

    @Override
    public void onClosed(String cause) {
        boolean stale = requireNonNull(connection).mayHaveBeenStale();
        cutBySluice = connection.account().wasCut();
        connection = null;
        if (stage == Stage.CONNECTING && exchange.client.nowNanos() - admittedNanos > CONNECTING_NANOS) {
            fail(cause);
        } else if (stage == Stage.CONNECTING) {
            choice.onUnreachable();
            connect(exchange.client.nowNanos(), cause);
        } else if (stale
                && !abandoned
                && !exchange.upload.hasBody
                && IDEMPOTENT.contains(request.method())
                && choice.repeat()) {
            connect(exchange.client.nowNanos(), cause);
        } else {
            fail(cause);
        }
    }

    @Override
    public void onPart(HttpObject part) {
        if (part.decoderResult().isFailure()) {
            ReferenceCountUtil.release(part);
            fail("its response is malformed or incomplete");
        } else if (part instanceof HttpResponse response) {
            onHead(response);
        } else if (interim) {
            ReferenceCountUtil.release(part);
        } else if (switching != null) {
            ReferenceCountUtil.release(part);
            stage = Stage.ENDED;
            exchange.becomeTunnel(switching, requireNonNull(connection), () -> settle(true));
        } else if (part instanceof LastHttpContent last) {
            onEnd((LastHttpContent) bill.read(last));
        } else {
            relay(bill.read((HttpContent) part));
        }
    }

    private void onHead(HttpResponse response) {
        int status = response.status().code();
        HttpHeaders headers = response.headers();
        interim = status < 200 && status != 101;
        if (interim) {
            if (!abandoned) {
                exchange.download.sendInterim(response);
            }
            return;
        } else if (status == 101 ? !upgrading : !HeadChecks.isFramedPlainly(response)) {
            fail(
                    status == 101
                            ? "it switched protocols without being asked to"
                            : "its response has a Transfer-Encoding other than chunked");
            return;
        }
        stage = Stage.RESPONDING;
        long now = exchange.client.nowNanos();
        proxy.parts.figures().onResponse(status, now - admittedNanos);
        // Some servers answer with 502 or 503 when they notice that the client has gone.
        if (!abandoned || status < 500) {
            choice.onAnswer(status, sentNanos, now);
        }
        mayHaveTrailers = HttpUtil.isTransferEncodingChunked(response);
        keepAlive = headers.get(ResponseHeaders.KEEP_ALIVE);
        reusable = exchange.upload.isComplete() && ResponseHeaders.allowsReuse(request, response, pool.isShared());
        stopWatchingUpload();
        if (exchange.upload.isHeldBack() && !abandoned) {
            finishUpload();
        }
        CompletableFuture<Void> settled = bill.report(status, headers);
        suspendUntil(status == 101 ? null : settled);
        if (abandoned) {
            abandon();
            return;
        }
        ResponseHeaders.prepare(response, request, choice.upstream(), clientsHost);
        exchange.adopt(response);
        if (status == 101) {
            switching = response;
        } else {
            exchange.download.holdHead(response);
        }
    }

    @Override
    public void onReadComplete() {
        exchange.download.flushHead();
    }

    /**
     * Holds back the response until the charges are settled, so that the client's next request sees the updated counts.
     */
    private void suspendUntil(@Nullable CompletableFuture<Void> settled) {
        if (settled != null && !settled.isDone() && !abandoned) {
            exchange.download.suspendUntil(settled);
        }
    }

    private void relay(HttpObject part) {
        if (abandoned) {
            ReferenceCountUtil.release(part);
        } else {
            exchange.download.send(part);
        }
    }

    private void onEnd(LastHttpContent last) {
        if (!last.trailingHeaders().isEmpty()) {
            suspendUntil(bill.report(null, last.trailingHeaders()));
        }
        suspendUntil(bill.reportUsage(true));
        exchange.download.flow.from(null);
        if (reusable && !abandoned) {
            requireNonNull(connection).release(keepAlive, exchange.client.nowNanos());
            connection = null;
        }
        end();
        relay(last);
    }

    /**
     * Enforces the upstream timeout, which restarts whenever the backend accepts part of the body. Returns the time of
     * the next check. Connecting has a timeout of its own.
     */
    long enforceTimeout(long nowNanos) {
        long deadline = Math.max(sentNanos, exchange.upload.flow.movedNanos())
                + route.backends().timeout().toNanos();
        if (abandoned || stage != Stage.AWAITING_HEADERS || exchange.upload.isHeldBack()) {
            return nowNanos + PeerLimits.IDLE_NANOS;
        } else if (deadline - nowNanos <= 0) {
            TIMEOUTS.warn(() -> "The backend" + choice.where() + " did not answer within sluice.upstream-timeout");
            proxy.parts.figures().onFailure();
            blameBackend(TOO_SLOW);
            abandoned = true;
            exchange.fail(TOO_SLOW, true);
            abandon();
        }
        return deadline;
    }

    /**
     * Stops waiting for the response, unless the charges still depend on it. If the backend has yet to report the cost,
     * the response is still read. A request that holds a slot is only half-closed, because closing a connection does
     * not stop every backend's work: a backend that notices closes its side, and any other answers when it is done.
     * Either way, the slot is released only when the work has ended. A request to an LLM is closed fully, because that
     * stops the generation.
     */
    void abandon() {
        if (!abandoned && isBackendsTurn()) {
            choice.onGivenUp(sentNanos);
        }
        abandoned = true;
        stopWatchingUpload();
        if (stage == Stage.ENDED) {
            return;
        }
        boolean mayWait = stage != Stage.CONNECTING && !proxy.traffic.isClosed() && switching == null;
        if (mayWait
                && bill.awaitsCost()
                && (stage == Stage.AWAITING_HEADERS ? exchange.upload.isComplete() : mayHaveTrailers)) {
            waitAtMost(route.backends().timeout().toNanos());
        } else if (mayWait && bill.slotMicros() > 0 && !bill.readsUsage() && stage == Stage.AWAITING_HEADERS) {
            var unused = Sockets.endOutput(requireNonNull(connection).channel());
            waitAtMost(TimeUnit.MICROSECONDS.toNanos(bill.slotMicros()));
        } else {
            end();
        }
    }

    private void waitAtMost(long nanos) {
        if (lastWait == null) {
            lastWait =
                    requireNonNull(connection).channel().eventLoop().schedule(this::end, nanos, TimeUnit.NANOSECONDS);
        }
    }

    private void fail(String cause) {
        onReadComplete();
        if (!abandoned && !proxy.sockets.areClosing()) {
            LOG.warn(() -> "A request to the backend failed" + choice.where() + ": " + Words.printable(cause));
            blameBackend(UNREACHABLE);
            bill.onFailure();
            proxy.parts.figures().onFailure();
            exchange.fail(UNREACHABLE, stage != Stage.CONNECTING);
        }
        end();
    }

    /** A backend that still waits for the client's body is not at fault, or any client could have it left out. */
    private boolean isBackendsTurn() {
        return stage == Stage.AWAITING_HEADERS && exchange.upload.awaitsBackend();
    }

    private void blameBackend(Problem problem) {
        if (isBackendsTurn() && !cutBySluice) {
            choice.onAnswer(problem.status(), sentNanos, exchange.client.nowNanos());
        }
    }

    private void end() {
        if (stage == Stage.ENDED) {
            return;
        }
        boolean reached = stage != Stage.CONNECTING;
        stage = Stage.ENDED;
        stopWatchingUpload();
        exchange.upload.flow.discard();
        if (connection != null) {
            connection.close();
        }
        if (lastWait != null) {
            lastWait.cancel(false);
        }
        settle(reached);
    }

    private void settle(boolean reached) {
        proxy.traffic.end(bill.close(reached));
        if (proxy.parts.accessLog() != null) {
            exchange.inquiry.onMetered(bill.metered());
            exchange.inquiry.log(refusal, bill.total());
        }
    }
}
