package dev.sluice.server.proxy;

import static java.util.Objects.requireNonNull;

import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.http.CorsHeaders;
import dev.sluice.http.Problem;
import dev.sluice.http.ReportedCost;
import dev.sluice.http.Requester;
import dev.sluice.http.vertx.Answers;
import dev.sluice.server.proxy.backend.BackendConnection;
import dev.sluice.server.proxy.backend.ResponseDecoder;
import dev.sluice.server.proxy.head.ForgedHeaders;
import dev.sluice.server.proxy.head.HeadChecks;
import dev.sluice.server.proxy.head.ResponseHeaders;
import dev.sluice.server.proxy.io.Flow;
import dev.sluice.server.proxy.io.Tunnel;
import dev.sluice.server.transport.CutOff;
import dev.sluice.server.transport.PeerLimits;
import dev.sluice.support.tasks.Futures;
import dev.sluice.support.text.ProblemException;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoop;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.DefaultHttpContent;
import io.netty.handler.codec.http.DefaultHttpResponse;
import io.netty.handler.codec.http.EmptyHttpHeaders;
import io.netty.handler.codec.http.FullHttpResponse;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.util.concurrent.Future;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One request and its response, as the client sees them. HTTP/1 and HTTP/2 share this class, and all of it runs on one
 * event loop.
 *
 * <p>The request is validated, and an {@link Inquiry} gets a decision for it while its body waits in a {@link Flow}.
 * Then either Sluice answers, or a {@link Forwarding} sends the request to a backend and relays the response. The
 * exchange is over once the response has been written and the request has been fully read, in either order, or when the
 * client disconnects. A forwarding can outlive it.
 */
final class Exchange implements Requester {
    private enum Stage {
        DECIDING,
        /** The rules need the body, which is still arriving. */
        READING,
        FORWARDING,
        /** The response's head is on its way to the client. */
        RESPONDING,
        /** The whole response has been written, and the rest of the request is being thrown away. */
        RESPONDED,
        OVER
    }

    final Client client;
    final HttpRequest request;
    final Flow upload;
    final Flow download;
    final Inquiry inquiry;

    /** Whether Sluice has changed the body so that the answer reports its usage. */
    boolean askedForUsage;

    private final ClientSide side;
    private final HttpProxy.Parts parts;

    private final @Nullable String origin;
    private final boolean hasBody;

    private Stage stage = Stage.DECIDING;
    private Runnable onHangUp = () -> {};
    private @Nullable CompletableFuture<Decision> deciding;
    private @Nullable Decision decision;
    private @Nullable Forwarding forwarding;
    private @Nullable BodyReading reading;
    private @Nullable ReadAhead readAhead;
    private long bodyBytes;
    private boolean requestEnded;
    private boolean awaitsContinue;
    private boolean reusable;
    private volatile boolean rulesReadBody;
    private int suspensions;
    private long stageNanos;

    Exchange(ClientSide side, HttpRequest request) {
        this.side = side;
        this.client = side.client;
        this.parts = client.proxy().parts;
        this.request = request;
        this.origin = request.headers().get(HttpHeaderNames.ORIGIN);
        this.hasBody = request.decoderResult().isSuccess() && HeadChecks.hasBody(request);
        this.awaitsContinue = hasBody && HttpUtil.is100ContinueExpected(request);
        this.reusable = HttpUtil.isKeepAlive(request);
        this.inquiry = new Inquiry(this, parts);
        this.stageNanos = client.nowNanos();
        this.upload = new Flow(side.channel, client.account(), stageNanos);
        this.download = new Flow(side.channel, client.account(), stageNanos);
        upload.from(side.channel);
        download.to(side.channel, client.account());
    }

    void start() {
        Problem flaw = HeadChecks.check(request, client.proxy().addsHeaders);
        if (flaw != null) {
            reusable = false;
            answer(answers -> answers.malformed(flaw));
            return;
        } else if (!client.proxy().traffic.begin()) {
            answer(answers -> answers.refusal(Problem.of(Decision.failed(Verdict.DRAINING)), null));
            return;
        }
        deciding = Futures.start(inquiry::ask);
        await(deciding, failure -> refuse(Problem.of(failure)), this::onDecision);
    }

    /** Fails the request with 503 because there is no memory for its body, unless it has already been decided. */
    void turnAway() {
        if (requireNonNull(deciding)
                .completeExceptionally(new ProblemException(503, "The rate limiter has no room for the body now"))) {
            upload.discard();
            onHangUp.run();
        }
    }

    /** Buffers the body before the decision, for as long as the {@link BodyReading} wants more. */
    void gatherBody(BodyReading wanted) {
        if (stage == Stage.DECIDING && !requireNonNull(deciding).isDone()) {
            stage = Stage.READING;
            reading = wanted;
            inviteBody();
            upload.setGathering(true);
            onBodyProgress();
        }
    }

    private void onBodyProgress() {
        stageNanos = client.nowNanos();
        if (!requireNonNull(reading).onProgress(bodyBytes, requestEnded)) {
            stopGathering();
        }
    }

    void stopGathering() {
        if (stage == Stage.READING) {
            stage = Stage.DECIDING;
            upload.setGathering(false);
        }
    }

    /** Adds an action to run if the client disconnects before the decision. */
    void whenGone(Runnable action) {
        Runnable before = onHangUp;
        onHangUp = () -> {
            before.run();
            action.run();
        };
    }

    /** Keeps {@link ReadAhead} from claiming room for a body that the rules will read. Any thread may call this. */
    void leaveBodyToRules() {
        rulesReadBody = true;
    }

    void stopReadingAhead() {
        if (readAhead != null) {
            readAhead.stop();
        }
    }

    private void onDecision(Decision made) {
        stopReadingAhead();
        if (inquiry.showsUsage(made)) {
            client.proxy().traffic.end();
            answer(answers -> answers.usage(made));
            return;
        }
        decision = made;
        if (!made.allowed()) {
            refuse(Problem.of(made));
        } else if (stage == Stage.OVER) {
            parts.limiter().holds().cancel(made);
            refuse(Answers.problem(Inquiry.HUNG_UP));
        } else {
            stage = Stage.FORWARDING;
            forwarding = new Forwarding(this, made);
            forwarding.start(inquiry.clientName());
        }
    }

    private void refuse(Problem problem) {
        client.proxy().traffic.end();
        answer(answers -> answers.refusal(problem, decision));
        inquiry.log(decision, stage == Stage.OVER ? 0L : null);
    }

    void onBody(HttpContent part) {
        if (part.decoderResult().isFailure()) {
            part.release();
            if (stage.compareTo(Stage.RESPONDING) < 0) {
                inquiry.onCutOff(CutOff.MALFORMED);
                side.breakOff();
            }
            reusable = false;
            return;
        }
        awaitsContinue = false;
        boolean last = part instanceof LastHttpContent;
        if (!hasBody) {
            part.release();
        } else {
            if (part instanceof LastHttpContent end && !end.trailingHeaders().isEmpty()) {
                ForgedHeaders.remove(
                        end.trailingHeaders(), parts.limiter().rules().attributes(), false);
            }
            bodyBytes += part.content().readableBytes();
            var unused = upload.send(part);
        }
        if (last) {
            requestEnded = true;
            upload.from(null);
            if (stage == Stage.RESPONDED) {
                end();
            }
        }
        if (stage == Stage.READING) {
            onBodyProgress();
        } else if (readAhead != null) {
            readAhead.onProgress(bodyBytes, last);
        } else if (stage == Stage.DECIDING
                && upload.isPaused()
                && side.isWholeConnection()
                && !rulesReadBody
                && ReadAhead.canHelp(request)) {
            readAhead = new ReadAhead(this);
        }
    }

    boolean hasBody() {
        return hasBody;
    }

    /** Whether the whole request has been read, and none of it is waiting to be written. */
    boolean isUploaded() {
        return !hasBody || (requestEnded && !upload.isWaiting());
    }

    /** Sends {@code 100 Continue} if the client is waiting for it before sending the body. */
    void inviteBody() {
        if (awaitsContinue) {
            awaitsContinue = false;
            stageNanos = client.nowNanos();
            relayInterim(new DefaultHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.CONTINUE));
        }
    }

    void relayInterim(HttpResponse interim) {
        if ((stage == Stage.READING || stage == Stage.FORWARDING)
                && request.protocolVersion().minorVersion() > 0) {
            ResponseHeaders.removeHopByHop(interim.headers());
            interim.headers().remove(ReportedCost.HEADER);
            var unused = download.send(new DefaultFullHttpResponse(
                    HttpVersion.HTTP_1_1,
                    interim.status(),
                    Unpooled.EMPTY_BUFFER,
                    interim.headers(),
                    EmptyHttpHeaders.INSTANCE));
        }
    }

    /** Sends an error in place of the backend's response, or aborts the response if it has already begun. */
    void fail(Problem problem, boolean staysCharged) {
        if (stage == Stage.FORWARDING) {
            answer(answers -> answers.failure(problem, requireNonNull(decision), staysCharged));
        } else if (stage == Stage.RESPONDING) {
            inquiry.onCutOff(CutOff.FAILED);
            // Reset an HTTP/1.0 connection, because a normal close would make the partial body look complete.
            if (request.protocolVersion().minorVersion() == 0) {
                side.channel.config().setOption(ChannelOption.SO_LINGER, 0);
            }
            var unused = download.send(new DefaultHttpContent(Unpooled.EMPTY_BUFFER))
                    .addListener(written -> side.breakOff());
        }
    }

    private void answer(Function<OwnAnswers, FullHttpResponse> choice) {
        upload.discard();
        if (stage == Stage.OVER) {
            return;
        }

        FullHttpResponse response = choice.apply(new OwnAnswers(parts, request, origin));
        beginResponse(response);
        relay(response);
    }

    /** Prepares the backend's response head for the client. Follow it with {@link #relay} or {@link #becomeTunnel}. */
    void adopt(HttpResponse response) {
        HttpHeaders headers = response.setProtocolVersion(HttpVersion.HTTP_1_1).headers();
        ResponseHeaders.addLimits(headers, requireNonNull(decision), parts.limitHeaders());
        CorsHeaders.write(parts.limiter().rules(), origin, false, headers::add);
        boolean bodiless = ResponseDecoder.hasNoBody(response, request.method().equals(HttpMethod.HEAD));
        if (!bodiless && !headers.contains(HttpHeaderNames.CONTENT_LENGTH)) {
            if (request.protocolVersion().minorVersion() > 0) {
                headers.add(HttpHeaderNames.TRANSFER_ENCODING, HttpHeaderValues.CHUNKED);
            } else {
                reusable = false;
            }
        }
        beginResponse(response);
    }

    private void beginResponse(HttpResponse response) {
        stage = Stage.RESPONDING;
        stageNanos = client.nowNanos();
        inquiry.onResponse(response.status().code());
        // A client that never got 100 Continue may or may not send its body, so its connection cannot be reused.
        reusable &= !awaitsContinue && !(client.proxy().traffic.isDraining() && side.isWholeConnection());
        if (response.status().code() != 101
                && (!reusable || request.protocolVersion().minorVersion() == 0)) {
            response.headers()
                    .add(HttpHeaderNames.CONNECTION, reusable ? HttpHeaderValues.KEEP_ALIVE : HttpHeaderValues.CLOSE);
        }
    }

    /** Holds back the rest of the response until the future completes. */
    void suspendUntil(CompletableFuture<?> settled) {
        suspensions++;
        download.suspend();
        var unused = settled.whenCompleteAsync(
                (done, failure) -> {
                    if (--suspensions == 0) {
                        download.to(side.channel, client.account());
                    }
                },
                loop());
    }

    /** Sends one part of the response. */
    void relay(HttpObject part) {
        Future<Void> written = download.send(part);
        if (part instanceof LastHttpContent) {
            var unused = written.addListener(done -> onResponded(done.isSuccess()));
        }
    }

    private void onResponded(boolean written) {
        if (stage == Stage.OVER) {
            return;
        } else if (!written) {
            side.breakOff();
            return;
        }
        stage = Stage.RESPONDED;
        stageNanos = download.movedNanos();
        upload.discard();
        if (requestEnded || !reusable) {
            end();
        }
    }

    private void end() {
        stage = Stage.OVER;
        side.onExchangeOver(requestEnded && (reusable || !side.isWholeConnection()), stageNanos);
    }

    boolean canUpgrade() {
        return side.isWholeConnection() && !hasBody && request.protocolVersion().minorVersion() > 0;
    }

    /** Sends the response that switches protocols, and then joins the two connections. */
    void becomeTunnel(HttpResponse response, BackendConnection backend, Runnable whenOver) {
        var unused = download.send(response);
        stage = Stage.OVER;
        new Tunnel(side.channel, client.account(), whenOver).join(backend.channel(), backend.account(), whenOver);
        Runnable passOnBackendsBytes = backend.leaveHttp();
        ((Http1Connection) side).leaveHttp();
        passOnBackendsBytes.run();
    }

    void onClientGone() {
        inquiry.onCutOff(client.account().cutOff());
        Stage before = stage;
        stage = Stage.OVER;
        download.discard();
        if (before == Stage.DECIDING || before == Stage.READING) {
            upload.discard();
            onHangUp.run();
        } else if (forwarding != null) {
            forwarding.abandon();
        }
    }

    /** Aborts whatever has timed out, and returns the time of the next check. Time spent in a queue does not count. */
    long enforceDeadlines(long nowNanos) {
        long moved = Math.max(stageNanos, Math.max(upload.movedNanos(), download.movedNanos()));
        long deadline;
        if (stage == Stage.RESPONDED) {
            deadline = stageNanos + PeerLimits.BODY_NANOS;
        } else if (download.isWaiting()) {
            deadline = Math.max(stageNanos, download.movedNanos()) + PeerLimits.IDLE_NANOS;
        } else if (stage == Stage.READING) {
            deadline = stageNanos + PeerLimits.BODY_NANOS;
        } else if (stage == Stage.DECIDING) {
            stageNanos = nowNanos;
            deadline = nowNanos + PeerLimits.IDLE_NANOS;
        } else {
            boolean awaitsClient = !requestEnded && !upload.isWaiting() && !awaitsContinue;
            deadline = moved + (awaitsClient ? PeerLimits.BODY_NANOS : Tunnel.IDLE_NANOS);
        }
        if (deadline - nowNanos <= 0) {
            inquiry.onCutOff(CutOff.TOO_SLOW);
            side.breakOff();
        }
        return forwarding == null ? deadline : Math.min(deadline, forwarding.enforceTimeout(nowNanos));
    }

    @Override
    public EventLoop loop() {
        return side.channel.eventLoop();
    }

    @Override
    public void onHangUp(Runnable action) {
        onHangUp = action;
    }
}
