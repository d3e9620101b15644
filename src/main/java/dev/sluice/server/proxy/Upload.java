package dev.sluice.server.proxy;

import static java.util.Objects.requireNonNull;

import dev.sluice.server.proxy.backend.BackendConnection;
import dev.sluice.server.proxy.head.ForgedHeaders;
import dev.sluice.server.proxy.head.HeadChecks;
import dev.sluice.server.proxy.io.Flow;
import io.netty.handler.codec.http.DefaultHttpResponse;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.LastHttpContent;
import org.jspecify.annotations.Nullable;

/**
 * The body of an {@link Exchange}'s request, as it arrives from the client. It waits in a {@link Flow} until a backend
 * takes it. Before the decision, a {@link BodyReading} may gather it for the rules, or a {@link ReadAhead} may read on.
 */
final class Upload {
    final Flow flow;
    final boolean hasBody;

    private final Exchange exchange;
    private final ClientSide side;
    private @Nullable BodyReading reading;
    private @Nullable ReadAhead readAhead;
    private @Nullable Runnable onEndHeldBack;
    private boolean heldBack;
    private long bytes;
    private boolean ended;
    private boolean awaitsInvitation;
    private volatile boolean leftToRules;

    Upload(Exchange exchange, ClientSide side, long nowNanos) {
        this.exchange = exchange;
        this.side = side;
        this.hasBody = exchange.request.decoderResult().isSuccess() && HeadChecks.hasBody(exchange.request);
        this.awaitsInvitation = hasBody && HttpUtil.is100ContinueExpected(exchange.request);
        this.flow = new Flow(side.channel, side.client.account(), nowNanos);
        flow.from(side.channel);
    }

    void add(HttpContent part) {
        awaitsInvitation = false;
        boolean last = part instanceof LastHttpContent;
        if (!hasBody) {
            part.release();
        } else {
            if (part instanceof LastHttpContent end && !end.trailingHeaders().isEmpty()) {
                ForgedHeaders.remove(end.trailingHeaders(), side.client.proxy().attributes(), false);
            }
            bytes += part.content().readableBytes();
            Runnable onEnd = onEndHeldBack;
            if (onEnd != null && (last || hasAllDeclaredBytes())) {
                onEndHeldBack = null;
                heldBack = true;
                flow.suspend();
                onEnd.run();
            }
            var unused = flow.send(part);
        }
        if (last) {
            ended = true;
            flow.from(null);
        }
        if (isGathering()) {
            showProgress();
        } else if (readAhead != null) {
            readAhead.onProgress(bytes, last);
        } else if (exchange.isDeciding()
                && flow.isPaused()
                && side.isWholeConnection()
                && !leftToRules
                && ReadAhead.canHelp(exchange.request)) {
            readAhead = new ReadAhead(exchange);
        }
    }

    /** Whether all that {@code Content-Length} announces has come. In HTTP/2, the stream may still be open then. */
    private boolean hasAllDeclaredBytes() {
        return HttpUtil.isContentLengthSet(exchange.request) && bytes >= HttpUtil.getContentLength(exchange.request);
    }

    /** Writes what has arrived, and all that follows, to the backend. */
    void sendTo(BackendConnection backend) {
        heldBack = false;
        flow.to(backend.channel(), backend.account());
        invite();
    }

    /**
     * Keeps the body's last part from the backend until the next {@link #sendTo}, and runs the action when that part
     * arrives. Returns false if it has arrived already.
     */
    boolean holdBackEnd(Runnable action) {
        onEndHeldBack = ended || hasAllDeclaredBytes() ? null : action;
        return onEndHeldBack != null;
    }

    void stopWatchingForEnd() {
        onEndHeldBack = null;
    }

    boolean isHeldBack() {
        return heldBack;
    }

    /** Sends {@code 100 Continue} if the client is waiting for it before sending the body. */
    private void invite() {
        if (awaitsInvitation) {
            awaitsInvitation = false;
            exchange.restartDeadline();
            exchange.download.sendInterim(new DefaultHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.CONTINUE));
        }
    }

    /** Buffers the body before the decision, for as long as the {@link BodyReading} wants more. */
    void gatherFor(BodyReading wanted) {
        if (exchange.lacksDecision() && !isGathering()) {
            reading = wanted;
            invite();
            flow.setGathering(true);
            showProgress();
        }
    }

    private void showProgress() {
        exchange.restartDeadline();
        if (!requireNonNull(reading).onProgress(bytes, ended)) {
            stopGathering();
        }
    }

    void stopGathering() {
        if (isGathering()) {
            reading = null;
            flow.setGathering(false);
        }
    }

    /** Keeps {@link ReadAhead} from claiming room for a body that the rules will read. Any thread may call this. */
    void leaveToRules() {
        leftToRules = true;
    }

    void stopReadingAhead() {
        if (readAhead != null) {
            readAhead.stop();
        }
    }

    /** Whether the rules are waiting for more of the body. */
    boolean isGathering() {
        return reading != null && exchange.isDeciding();
    }

    /** Whether the client has sent the whole request. */
    boolean hasEnded() {
        return ended;
    }

    /** Whether the whole request has been read, and none of it is waiting to be written. */
    boolean isComplete() {
        return !hasBody || (ended && !flow.isWaiting());
    }

    /** Whether any delay is the backend's: it has the whole request, or is not reading what was sent. */
    boolean awaitsBackend() {
        return isComplete() || (flow.isWaiting() && !heldBack);
    }

    /** Whether the client is waiting for {@code 100 Continue}. */
    boolean awaitsInvitation() {
        return awaitsInvitation;
    }
}
