package dev.sluice.http.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.core.Clock;
import dev.sluice.core.Verdict;
import dev.sluice.decision.Decision;
import dev.sluice.http.EventLoop;
import dev.sluice.http.JsonText;
import dev.sluice.http.LimitHeaders;
import dev.sluice.http.Problem;
import dev.sluice.http.server.RequestBody;
import dev.sluice.json.CallJson;
import dev.sluice.json.DecisionJson;
import dev.sluice.limiter.Limiter;
import dev.sluice.limiter.permit.Permits;
import dev.sluice.request.Request;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpMethod;
import io.vertx.ext.web.RoutingContext;
import jakarta.inject.Singleton;
import java.util.function.Consumer;

/** {@code POST /v1/check}, which gives a decision as data, and {@code POST /v1/settle}, which settles its permit. */
@Singleton
class CheckRoute {

    private final Limiter limiter;
    private final LimitHeaders headers;
    private final Clock clock;

    CheckRoute(Limiter limiter, LimitHeaders headers, Clock clock) {
        this.limiter = limiter;
        this.headers = headers;
        this.clock = clock;
    }

    void check(RoutingContext http) {
        readBody(http, body -> decide(http, CallJson.check(body)));
    }

    void settle(RoutingContext http) {
        readBody(http, body -> settle(http, CallJson.settle(body)));
    }

    private static void readBody(RoutingContext http, Consumer<byte[]> action) {
        if (http.request().method().equals(HttpMethod.POST)) {
            RequestBody.read(http, action);
        } else {
            Problem.of(405).send(http.response().putHeader("Allow", "POST"));
        }
    }

    private void decide(RoutingContext http, CallJson.Check call) {
        Request request =
                call.request().with(Request.TRACEPARENT, http.request().getHeader(Request.TRACEPARENT));
        EventLoop.whenDone(http, limiter.decide(request, call.waitMicros()), http::fail, decision -> {
            headers.write(decision, http.response().headers()::set);
            boolean charged = decision.allowed() && call.request().mode().charges();
            if (decision.failed()) {
                Problem.of(decision).send(http.response());
            } else if (charged && (call.wantsPermit() || decision.settlesLater())) {
                EventLoop.whenDone(
                        http,
                        limiter.permits().issue(decision).copy(),
                        http::fail,
                        permit -> send(http, DecisionJson.of(decision, permit, clock)));
            } else {
                send(http, DecisionJson.of(decision, clock));
            }
        });
    }

    /** A caller who hangs up cancels only a copy of the future, so the settlement still goes through. */
    private void settle(RoutingContext http, CallJson.Settle call) {
        var settled = limiter.permits().settle(call.permit(), call.cost(), call.status(), limiter.rules());
        EventLoop.whenDone(http, settled.copy(), http::fail, outcome -> {
            if (outcome == Permits.Settled.UNAVAILABLE) {
                Problem.of(Decision.failed(Verdict.UNAVAILABLE))
                        .send(http.response().putHeader("Retry-After", "1"));
            } else {
                send(http, ("{\"settled\":" + (outcome == Permits.Settled.YES) + "}").getBytes(UTF_8));
            }
        });
    }

    private static void send(RoutingContext http, byte[] json) {
        var unused = http.response()
                .putHeader(JsonText.CONTENT_TYPE, JsonText.MEDIA_TYPE)
                .end(Buffer.buffer(json));
    }
}
