package dev.sluice.server.decision;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.engine.Asking;
import dev.sluice.engine.Limiter;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.engine.hold.Holds;
import dev.sluice.http.LimitHeaders;
import dev.sluice.http.Problem;
import dev.sluice.http.vertx.Answers;
import dev.sluice.rules.request.Request;
import dev.sluice.server.transport.route.HttpCall;
import dev.sluice.support.time.Clock;
import java.util.function.Consumer;

/** {@code POST /v1/check}, which gives a decision as data, and {@code POST /v1/settle}, which settles its permit. */
record CheckRoute(Limiter limiter, LimitHeaders headers, Clock clock) {

    void check(HttpCall call) {
        post(call, body -> decide(call, CallJson.check(body)));
    }

    void settle(HttpCall call) {
        post(call, body -> settle(call, CallJson.settle(body)));
    }

    private static void post(HttpCall call, Consumer<byte[]> action) {
        if (call.head().method().equals("POST")) {
            call.readJson(action);
        } else {
            call.header("Allow", "POST");
            call.send(Answers.problem(405));
        }
    }

    private void decide(HttpCall call, CallJson.Check check) {
        Request request =
                check.request().with(Request.TRACEPARENT, call.head().headers().get(Request.TRACEPARENT));
        call.await(
                limiter.decide(request, Asking.withPermit(check.waitMicros(), check.wantsPermit())),
                call::fail,
                decision -> {
                    headers.write(decision, call::header);
                    boolean charged = decision.allowed() && request.mode().charges();
                    if (decision.failed()) {
                        call.send(Problem.of(decision));
                    } else if (charged && (check.wantsPermit() || decision.settlesLater())) {
                        call.sendJson(
                                200, DecisionJson.of(decision, limiter.holds().permit(decision), clock));
                    } else {
                        call.sendJson(200, DecisionJson.of(decision, clock));
                    }
                });
    }

    /**
     * Settles a permit. A caller that disconnects cancels only a copy of the future, so the settlement still completes.
     */
    private void settle(HttpCall call, CallJson.Settle settle) {
        var settled = limiter.holds().settle(settle.permit(), settle.cost(), settle.status());
        call.await(settled.copy(), call::fail, outcome -> {
            if (outcome == Holds.Settled.UNAVAILABLE) {
                call.header("Retry-After", "1");
                call.send(Problem.of(Decision.failed(Verdict.UNAVAILABLE)));
            } else {
                call.sendJson(200, ("{\"settled\":" + (outcome == Holds.Settled.YES) + "}").getBytes(UTF_8));
            }
        });
    }
}
