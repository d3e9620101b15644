package dev.sluice.http.gateway;

import dev.sluice.core.Clock;
import dev.sluice.http.EventLoop;
import dev.sluice.http.JsonText;
import dev.sluice.http.LimitHeaders;
import dev.sluice.http.Problem;
import dev.sluice.json.DecisionJson;
import dev.sluice.json.RequestJson;
import dev.sluice.limiter.Limiter;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.ext.web.RoutingContext;
import jakarta.inject.Singleton;

/** {@code POST /v1/check}: a decision, as data. */
@Singleton
class CheckRoute {
    private static final int MAX_BODY_BYTES = 64 * 1024;
    private static final Problem TOO_LARGE = new Problem(413, "The body is larger than 64 KiB");

    private final Limiter limiter;
    private final LimitHeaders headers;
    private final Clock clock;

    CheckRoute(Limiter limiter, LimitHeaders headers, Clock clock) {
        this.limiter = limiter;
        this.headers = headers;
        this.clock = clock;
    }

    /** Reads the body as it is, whatever its content type says: {@code curl -d} calls JSON a form. */
    void handle(RoutingContext http) {
        HttpServerRequest request = http.request();
        if (!request.method().equals(HttpMethod.POST)) {
            Problem.of(405).send(http.response().putHeader("Allow", "POST"));
            return;
        }
        Buffer body = Buffer.buffer();
        request.handler(chunk -> {
            if (!http.response().ended() && body.appendBuffer(chunk).length() > MAX_BODY_BYTES) {
                TOO_LARGE.send(http.response());
            }
        });
        request.endHandler(end -> {
            if (!http.response().ended()) {
                decide(http, body);
            }
        });
        request.resume();
    }

    private void decide(RoutingContext http, Buffer body) {
        try {
            EventLoop.whenDone(http, limiter.decide(RequestJson.read(body.getBytes())), http::fail, decision -> {
                headers.write(decision, http.response().headers()::set);
                if (decision.failed()) {
                    Problem.of(decision).send(http.response());
                } else {
                    var unused = http.response()
                            .putHeader(JsonText.CONTENT_TYPE, JsonText.MEDIA_TYPE)
                            .end(Buffer.buffer(DecisionJson.of(decision, clock)));
                }
            });
        } catch (RuntimeException e) {
            http.fail(e);
        }
    }
}
