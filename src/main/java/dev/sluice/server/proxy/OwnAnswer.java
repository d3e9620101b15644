package dev.sluice.server.proxy;

import dev.sluice.http.Problem;
import dev.sluice.http.vertx.Answers;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.EmptyHttpHeaders;
import io.netty.handler.codec.http.FullHttpResponse;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpVersion;

/** The responses that the proxy generates itself. */
final class OwnAnswer {
    private OwnAnswer() {}

    /** Builds an error response with the given headers: an HTML page for a browser, and JSON for any other client. */
    static FullHttpResponse of(Problem problem, HttpRequest request, HttpHeaders headers) {
        String accept = request.headers().get(HttpHeaderNames.ACCEPT);
        if (accept == null || !RefusalPage.isPreferredBy(accept)) {
            return of(problem.status(), Answers.JSON, problem.json(), request, headers);
        }
        String wait = headers.get(HttpHeaderNames.RETRY_AFTER);
        byte[] page = RefusalPage.of(problem.cause(), wait == null ? 0 : Long.parseLong(wait));
        return of(problem.status(), "text/html; charset=utf-8", page, request, headers);
    }

    static FullHttpResponse json(byte[] json, HttpRequest request, HttpHeaders headers) {
        return of(200, Answers.JSON, json, request, headers);
    }

    private static FullHttpResponse of(
            int status, CharSequence type, byte[] body, HttpRequest request, HttpHeaders headers) {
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
