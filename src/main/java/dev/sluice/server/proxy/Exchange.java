package dev.sluice.server.proxy;

import dev.sluice.engine.hold.Hold;
import dev.sluice.http.Problem;
import dev.sluice.http.ReportedCost;
import dev.sluice.server.transport.HalfClose;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.text.Words;
import dev.sluice.support.time.Micros;
import io.vertx.core.Context;
import io.vertx.core.Vertx;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpClient;
import io.vertx.core.http.HttpClientRequest;
import io.vertx.core.http.HttpClientResponse;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.core.http.HttpVersion;
import io.vertx.core.http.RequestOptions;
import io.vertx.core.net.NetSocket;
import java.net.ProtocolException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * One admitted request on its way to the backend, and the response on its way back. All of it runs on one event loop.
 *
 * <p>This uses Vert.x's client and streams, and not vertx-http-proxy. That library forwards WebSockets without
 * back-pressure, buffers a whole response for an HTTP/1.0 client, and does not show trailers.
 */
final class Exchange {
    private static final ThrottledLog LOG = new ThrottledLog(Exchange.class);
    private static final Problem UNREACHABLE = new Problem(502, "The backend cannot be reached");
    private static final Problem TOO_SLOW = new Problem(504, "The backend did not answer in time");
    private static final long HTTP2_INTERNAL_ERROR = 2;

    /** Adds Sluice's headers to the response. */
    interface Decorator {
        /** {@code own} says that the answer is Sluice's own, and not the backend's. */
        void addHeaders(boolean own);
    }

    private enum Stage {
        AWAITING_HEADERS,
        /** Nobody wants the response any more, but the backend may still be working on it. */
        ABANDONED,
        RESPONDING,
        ENDED
    }

    private final Vertx vertx;
    private final HttpServerRequest request;
    private final HttpServerResponse response;
    private final Hold hold;
    private final Traffic traffic;
    private final Duration timeout;
    private final Decorator decorator;
    private @Nullable HttpClientRequest outgoing;
    private Stage stage = Stage.AWAITING_HEADERS;
    private long timer = -1;
    private long uploadedNanos;
    private boolean uploading;
    private boolean uploaded;

    /** A body that came in one piece, and goes out with the headers in one write. */
    private @Nullable Buffer wholeBody;

    Exchange(
            Vertx vertx, HttpServerRequest request, Hold hold, Traffic traffic, Duration timeout, Decorator decorator) {
        this.vertx = vertx;
        this.request = request;
        this.response = request.response();
        this.hold = hold;
        this.traffic = traffic;
        this.timeout = timeout;
        this.decorator = decorator;
    }

    void start(HttpClient backend, RequestOptions options) {
        if (response.closed()) {
            end();
            return;
        }
        response.closeHandler(closed -> abandon());
        request.exceptionHandler(broken -> abandon());
        timer = vertx.setTimer(timeout.toMillis(), id -> onTimer());
        backend.request(options).onSuccess(this::send).onFailure(this::fail);
    }

    private void send(HttpClientRequest out) {
        // The response's future reports the same failure.
        out.exceptionHandler(failure -> {});
        if (stage != Stage.AWAITING_HEADERS) {
            out.reset();
            return;
        }
        outgoing = out;
        out.response().onSuccess(this::onHeaders).onFailure(this::fail);
        if (ProxyHeaders.endsWithItsHead(request)) {
            uploaded = true;
            out.end();
            return;
        } else if (ProxyHeaders.asksForWebSocket(request)) {
            out.putHeader(HttpHeaders.CONNECTION, HttpHeaders.UPGRADE)
                    .putHeader(HttpHeaders.UPGRADE, HttpHeaders.WEBSOCKET);
            out.connect();
        }
        out.drainHandler(drained -> request.resume());
        request.handler(chunk -> upload(out, chunk));
        request.endHandler(ended -> {
            if (wantsBody()) {
                uploaded = true;
                out.end();
            }
        });
        request.resume();
    }

    private boolean wantsBody() {
        return stage == Stage.AWAITING_HEADERS || stage == Stage.RESPONDING;
    }

    /** Over HTTP/2, only the first bytes show that a request without a length has a body at all. */
    private void upload(HttpClientRequest out, Buffer chunk) {
        if (!wantsBody() || chunk.length() == 0) {
            return;
        } else if (!uploading && !out.headers().contains(HttpHeaders.CONTENT_LENGTH)) {
            out.setChunked(true);
        }
        uploading = true;
        uploadedNanos = System.nanoTime();
        out.write(chunk);
        if (out.writeQueueFull()) {
            request.pause();
        }
    }

    /** The backend's time counts from the last part of the body that it took. */
    private void onTimer() {
        long leftMillis = uploading
                ? timeout.minusNanos(System.nanoTime() - uploadedNanos).toMillis()
                : 0;
        if (leftMillis > 0) {
            timer = vertx.setTimer(leftMillis, id -> onTimer());
        } else {
            abandon();
            answer(TOO_SLOW);
        }
    }

    /**
     * Closing a connection does not stop every backend's work, so a request with a slot is only half-closed. A backend
     * that notices closes its side, and any other answers when it is done. Either way the slot is then truly free.
     */
    private void abandon() {
        if (stage == Stage.AWAITING_HEADERS && outgoing != null && hold.timeoutMicros() > 0 && !traffic.isClosed()) {
            stage = Stage.ABANDONED;
            vertx.cancelTimer(timer);
            timer = vertx.setTimer(Micros.ceilMillis(hold.timeoutMicros()), id -> breakOff());
            HalfClose.of(outgoing.connection());
        } else if (stage != Stage.ABANDONED) {
            breakOff();
        }
    }

    private void breakOff() {
        if (stage != Stage.ENDED) {
            end();
            if (outgoing != null) {
                outgoing.reset();
            }
        }
    }

    private void end() {
        if (stage != Stage.ENDED) {
            stage = Stage.ENDED;
            vertx.cancelTimer(timer);
            traffic.end(hold);
        }
    }

    private void fail(Throwable failure) {
        if (!wantsBody()) {
            breakOff();
            return;
        }
        LOG.warn(() -> "A request to the backend failed: " + Words.printable(String.valueOf(failure.getMessage())));
        boolean begun = stage == Stage.RESPONDING;
        breakOff();
        if (begun) {
            // An orderly end would pass part of a body off as the whole.
            response.reset(HTTP2_INTERNAL_ERROR);
        } else {
            answer(UNREACHABLE);
        }
    }

    private void answer(Problem problem) {
        request.resume();
        if (!response.closed()) {
            decorator.addHeaders(true);
            problem.send(response);
        }
    }

    /** The client gets the response only once its charges are settled, so that its next request finds them so. */
    private void onHeaders(HttpClientResponse in) {
        CompletableFuture<Void> settled = hold.report(in.statusCode(), ReportedCost.take(in.headers()));
        in.exceptionHandler(this::fail);
        if (stage != Stage.AWAITING_HEADERS) {
            breakOff();
            in.request().connection().close();
            return;
        }
        if (in.statusCode() == 101 && !ProxyHeaders.asksForWebSocket(request)) {
            fail(new ProtocolException("The backend switched protocols without being asked to"));
            return;
        }
        stage = Stage.RESPONDING;
        vertx.cancelTimer(timer);
        if (in.statusCode() == 101) {
            tunnel(in);
        } else if (settled.isDone()) {
            respond(in);
        } else {
            in.pause();
            Context loop = vertx.getOrCreateContext();
            var unused = settled.whenComplete((done, failure) -> loop.runOnContext(ignored -> respond(in)));
        }
    }

    private void copyHead(HttpClientResponse in) {
        response.setStatusCode(in.statusCode());
        ProxyHeaders.copy(in.headers(), response.headers(), name -> true);
        decorator.addHeaders(false);
    }

    private void tunnel(HttpClientResponse in) {
        NetSocket backend = in.netSocket().pause();
        copyHead(in);
        response.putHeader(HttpHeaders.CONNECTION, HttpHeaders.UPGRADE)
                .putHeader(HttpHeaders.UPGRADE, HttpHeaders.WEBSOCKET);
        request.toNetSocket()
                .onSuccess(client -> Tunnel.join(client, backend, this::end))
                .onFailure(failure -> {
                    backend.close();
                    fail(failure);
                });
    }

    private void respond(HttpClientResponse in) {
        if (stage != Stage.RESPONDING) {
            return;
        }
        copyHead(in);
        boolean hasBody = in.statusCode() != 204
                && in.statusCode() != 304
                && !request.method().equals(HttpMethod.HEAD);
        String length = response.headers().get(HttpHeaders.CONTENT_LENGTH);
        if (hasBody && length == null) {
            // The empty write sends the headers, which a client of server-sent events waits for.
            response.setChunked(true).write(Buffer.buffer());
        }
        response.drainHandler(drained -> in.resume());
        in.handler(chunk -> download(in, chunk, length))
                .endHandler(ended -> finish(in))
                .resume();
    }

    private void download(HttpClientResponse in, Buffer chunk, @Nullable String length) {
        if (stage != Stage.RESPONDING) {
            return;
        } else if (!response.headWritten() && Integer.toString(chunk.length()).equals(length)) {
            wholeBody = chunk;
            return;
        }
        // A write fails only if the client has gone, and the close handler sees that.
        response.write(chunk);
        if (response.writeQueueFull()) {
            in.pause();
        }
    }

    private void finish(HttpClientResponse in) {
        if (stage != Stage.RESPONDING) {
            return;
        } else if (!in.trailers().isEmpty()) {
            var unused = hold.report(null, ReportedCost.take(in.trailers()));
            ProxyHeaders.copy(in.trailers(), response.trailers(), name -> true);
        }
        end();
        if (!uploaded || ProxyHeaders.asksForWebSocket(request)) {
            // The backend answered early or declined an upgrade, so its connection cannot be used again.
            in.request().connection().close();
            request.resume();
        }
        if (wholeBody == null) {
            response.end();
        } else {
            response.end(wholeBody);
        }
        if (request.version() == HttpVersion.HTTP_1_0 && !response.headers().contains(HttpHeaders.CONTENT_LENGTH)) {
            request.connection().close();
        }
    }
}
