package dev.sluice.server.proxy;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.http.CorsHeaders;
import dev.sluice.http.Problem;
import dev.sluice.http.vertx.Answers;
import dev.sluice.server.decision.DecisionJson;
import dev.sluice.server.proxy.head.HeadChecks;
import dev.sluice.server.proxy.head.ResponseHeaders;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.DefaultHttpHeaders;
import io.netty.handler.codec.http.EmptyHttpHeaders;
import io.netty.handler.codec.http.FullHttpResponse;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpVersion;
import org.jspecify.annotations.Nullable;

/** The responses that the proxy generates itself for one request. */
final class OwnAnswers {
    private final HttpProxy.Parts parts;
    private final HttpRequest request;
    private final @Nullable String origin;
    private final HttpHeaders headers = new DefaultHttpHeaders();

    /** An instance builds one response. {@code origin} is the request's header as the client sent it. */
    OwnAnswers(HttpProxy.Parts parts, HttpRequest request, @Nullable String origin) {
        this.parts = parts;
        this.request = request;
        this.origin = origin;
    }

    FullHttpResponse malformed(Problem flaw) {
        if (flaw.status() == 405) {
            headers.add(HttpHeaderNames.ALLOW, HeadChecks.ALLOWED);
        }
        return error(flaw);
    }

    FullHttpResponse usage(Decision decision) {
        headers.add(HttpHeaderNames.CACHE_CONTROL, HttpHeaderValues.NO_STORE);
        return build(200, Answers.JSON, DecisionJson.of(decision, parts.clock()));
    }

    /** The decision is null if the request was turned away without one. */
    FullHttpResponse refusal(Problem problem, @Nullable Decision decision) {
        if (decision != null && !decision.allowed()) {
            parts.limitHeaders().write(decision, headers::set);
        } else if (problem.status() == 503) {
            headers.set(HttpHeaderNames.RETRY_AFTER, "1");
        }
        return error(problem);
    }

    /** For an admitted request that the backend has not answered. */
    FullHttpResponse failure(Problem problem, Decision admission, boolean staysCharged) {
        Decision shown = staysCharged
                ? admission
                : admission.withReceipts(
                        admission.receipts().stream().map(Charge::takenBack).toList());
        parts.limitHeaders().writeLimits(shown, headers::set);
        return error(problem);
    }

    /** A browser gets an HTML page, and any other client gets JSON. */
    private FullHttpResponse error(Problem cause) {
        Problem problem = cause.under(parts.limiter().rules());
        String accept = request.headers().get(HttpHeaderNames.ACCEPT);
        if (accept == null || !RefusalPage.isPreferredBy(accept)) {
            return build(problem.status(), Answers.JSON, problem.json());
        }
        String wait = headers.get(HttpHeaderNames.RETRY_AFTER);
        byte[] page = RefusalPage.of(problem.cause(), wait == null ? 0 : Long.parseLong(wait));
        return build(problem.status(), "text/html; charset=utf-8", page);
    }

    private FullHttpResponse build(int status, CharSequence type, byte[] body) {
        CorsHeaders.write(parts.limiter().rules(), origin, true, headers::add);
        headers.add(HttpHeaderNames.CONTENT_TYPE, type)
                .addInt(HttpHeaderNames.CONTENT_LENGTH, body.length)
                .add(HttpHeaderNames.DATE, ResponseHeaders.date());
        return new DefaultFullHttpResponse(
                HttpVersion.HTTP_1_1,
                HttpResponseStatus.valueOf(status),
                request.method().equals(HttpMethod.HEAD) ? Unpooled.EMPTY_BUFFER : Unpooled.wrappedBuffer(body),
                headers,
                EmptyHttpHeaders.INSTANCE);
    }
}
