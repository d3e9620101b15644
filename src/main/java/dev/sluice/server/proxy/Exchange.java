package dev.sluice.server.proxy;

import static java.util.Objects.requireNonNull;

import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.http.CorsHeaders;
import dev.sluice.http.Problem;
import dev.sluice.http.Requester;
import dev.sluice.http.vertx.Answers;
import dev.sluice.server.proxy.backend.BackendConnection;
import dev.sluice.server.proxy.backend.ResponseDecoder;
import dev.sluice.server.proxy.head.HeadChecks;
import dev.sluice.server.proxy.head.ResponseHeaders;
import dev.sluice.server.proxy.io.Tunnel;
import dev.sluice.server.transport.CutOff;
import dev.sluice.server.transport.PeerLimits;
import dev.sluice.support.tasks.Futures;
import dev.sluice.support.text.ProblemException;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoop;
import io.netty.handler.codec.http.DefaultHttpContent;
import io.netty.handler.codec.http.FullHttpResponse;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One request and its response, as the client sees them. HTTP/1 and HTTP/2 share this class, and all of it runs on one
 * event loop.
 *
 * <p>The request is validated, and an {@link Inquiry} gets a decision for it while its body waits in an {@link Upload}.
 * Then either Sluice answers, or a {@link Forwarding} sends the request to a backend and relays the response to a {@link Download}. The
 * exchange is over once the response has been written and the request has been fully read, in either order, or when the
 * client disconnects. A forwarding can outlive it.
 */
final class Exchange implements Requester {
    private enum Stage {
        DECIDING,
        FORWARDING,
        /** The response's head is on its way to the client. */
        RESPONDING,
        /** The whole response has been written, and the rest of the request is being thrown away. */
        RESPONDED,
        OVER
    }

    final Client client;
    final HttpRequest request;
    final Upload upload;
    final Download download;
    final Inquiry inquiry;

    /** Whether Sluice has changed the body so that the answer reports its usage. */
    boolean askedForUsage;

    private final ClientSide side;
    private final HttpProxy.Parts parts;
    private final @Nullable String origin;

    private Stage stage = Stage.DECIDING;
    private Runnable onHangUp = () -> {};
    private @Nullable CompletableFuture<Decision> deciding;
    private @Nullable Decision decision;
    private @Nullable Forwarding forwarding;
    private boolean reusable;
    private long stageNanos;

    Exchange(ClientSide side, HttpRequest request) {
        this.side = side;
        this.client = side.client;
        this.parts = client.proxy().parts;
        this.request = request;
        this.origin = request.headers().get(HttpHeaderNames.ORIGIN);
        this.reusable = HttpUtil.isKeepAlive(request);
        this.inquiry = new Inquiry(this, parts);
        this.stageNanos = client.nowNanos();
        this.upload = new Upload(this, side, stageNanos);
        this.download = new Download(this, side, stageNanos);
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
            upload.flow.discard();
            onHangUp.run();
        }
    }

    /** Whether the request has yet to be answered or forwarded. */
    boolean isDeciding() {
        return stage == Stage.DECIDING;
    }

    /** Whether no decision has been made, not even one that has yet to arrive from another thread. */
    boolean lacksDecision() {
        return isDeciding() && !requireNonNull(deciding).isDone();
    }

    /** Adds an action to run if the client disconnects before the decision. */
    void whenGone(Runnable action) {
        Runnable before = onHangUp;
        onHangUp = () -> {
            before.run();
            action.run();
        };
    }

    private void onDecision(Decision made) {
        upload.stopReadingAhead();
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
        upload.add(part);
        if (upload.hasEnded() && stage == Stage.RESPONDED) {
            end();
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
            var unused = download.flow
                    .send(new DefaultHttpContent(Unpooled.EMPTY_BUFFER))
                    .addListener(written -> side.breakOff());
        }
    }

    /** Sends a response of Sluice's own. */
    void answer(Function<OwnAnswers, FullHttpResponse> choice) {
        upload.flow.discard();
        if (stage == Stage.OVER) {
            return;
        }

        FullHttpResponse response = choice.apply(new OwnAnswers(parts, request, origin));
        beginResponse(response);
        download.send(response);
    }

    /** Prepares the backend's response head for the client. Pass it on to {@link Download#holdHead} or {@link #becomeTunnel}. */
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
        reusable &= !upload.awaitsInvitation() && !(client.proxy().traffic.isDraining() && side.isWholeConnection());
        if (response.status().code() != 101
                && (!reusable || request.protocolVersion().minorVersion() == 0)) {
            response.headers()
                    .add(HttpHeaderNames.CONNECTION, reusable ? HttpHeaderValues.KEEP_ALIVE : HttpHeaderValues.CLOSE);
        }
    }

    void onResponded(boolean written) {
        if (stage == Stage.OVER) {
            return;
        } else if (!written) {
            side.breakOff();
            return;
        }
        stage = Stage.RESPONDED;
        stageNanos = download.flow.movedNanos();
        upload.flow.discard();
        if (upload.hasEnded() || !reusable) {
            end();
        }
    }

    private void end() {
        stage = Stage.OVER;
        side.onExchangeOver(upload.hasEnded() && (reusable || !side.isWholeConnection()), stageNanos);
    }

    boolean canUpgrade() {
        return side.isWholeConnection()
                && !upload.hasBody
                && request.protocolVersion().minorVersion() > 0;
    }

    /** Sends the response that switches protocols, and then joins the two connections. */
    void becomeTunnel(HttpResponse response, BackendConnection backend, Runnable whenOver) {
        download.send(response);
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
        download.flow.discard();
        if (before == Stage.DECIDING) {
            upload.flow.discard();
            onHangUp.run();
        } else if (forwarding != null) {
            forwarding.abandon();
        }
    }

    void restartDeadline() {
        stageNanos = client.nowNanos();
    }

    /** Aborts whatever has timed out, and returns the time of the next check. Time spent in a queue does not count. */
    long enforceDeadlines(long nowNanos) {
        long moved = Math.max(stageNanos, Math.max(upload.flow.movedNanos(), download.flow.movedNanos()));
        long deadline;
        if (stage == Stage.RESPONDED) {
            deadline = stageNanos + PeerLimits.BODY_NANOS;
        } else if (download.flow.isWaiting()) {
            deadline = Math.max(stageNanos, download.flow.movedNanos()) + PeerLimits.IDLE_NANOS;
        } else if (upload.isGathering()) {
            deadline = stageNanos + PeerLimits.BODY_NANOS;
        } else if (stage == Stage.DECIDING) {
            stageNanos = nowNanos;
            deadline = nowNanos + PeerLimits.IDLE_NANOS;
        } else {
            boolean awaitsClient = !upload.hasEnded() && !upload.flow.isWaiting() && !upload.awaitsInvitation();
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
