package dev.sluice.server.proxy;

import dev.sluice.engine.Limiter;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.engine.hold.Hold;
import dev.sluice.http.Problem;
import dev.sluice.rules.request.Request;
import dev.sluice.support.tasks.Futures;
import io.netty.util.concurrent.ScheduledFuture;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Gives back an automatic slot once the backend has to wait for the client's body. Slow clients could otherwise take
 * every slot, and their delays would pass for the backend's own. The end of the body then waits for a new slot, because
 * that is when most backends start their work.
 */
final class SlowUpload {
    /** The body of a usual request follows its head sooner than this. */
    private static final long CHECK_MILLIS = 10;

    private final Exchange exchange;
    private final Forwarding forwarding;
    private final Limiter limiter;
    private final Request request;
    private final Hold hold;
    private ScheduledFuture<?> timer;
    private @Nullable CompletableFuture<Decision> asking;
    private boolean stopped;

    SlowUpload(Exchange exchange, Forwarding forwarding, Request request, Hold hold) {
        this.exchange = exchange;
        this.forwarding = forwarding;
        this.limiter = exchange.client.proxy().parts.limiter();
        this.request = request;
        this.hold = hold;
        this.timer = checkLater();
    }

    private ScheduledFuture<?> checkLater() {
        return exchange.loop().schedule(this::check, CHECK_MILLIS, TimeUnit.MILLISECONDS);
    }

    private void check() {
        if (exchange.upload.flow.isWaiting() && !exchange.upload.hasEnded()) {
            // The backend has not taken what the client has sent, so it is the backend that is busy.
            timer = checkLater();
        } else if (exchange.upload.holdBackEnd(this::askAgain)) {
            hold.releaseAuto(null);
        }
    }

    private void askAgain() {
        asking = Futures.start(() -> limiter.retakeAuto(request));
        var unused = asking.whenCompleteAsync(this::onAnswer, exchange.loop());
    }

    private void onAnswer(Decision decision, @Nullable Throwable failure) {
        boolean admitted = failure == null && decision.allowed();
        if (admitted && stopped) {
            limiter.holds().cancel(decision);
        } else if (admitted) {
            hold.add(decision);
            forwarding.finishUpload();
        } else if (!stopped && failure == null && decision.verdict() == Verdict.DRAINING) {
            // A shutdown empties the queues, but lets the requests that are under way finish.
            forwarding.finishUpload();
        } else if (!stopped) {
            forwarding.refuse(failure == null ? Problem.of(decision) : Problem.of(Futures.cause(failure)), decision);
        }
    }

    /** Call this once the request needs no slot any more, because its response has begun or nobody wants one. */
    void stop() {
        stopped = true;
        timer.cancel(false);
        exchange.upload.stopWatchingForEnd();
        if (asking != null) {
            asking.cancel(false);
        }
    }
}
