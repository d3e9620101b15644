package dev.sluice.http.vertx;

import dev.sluice.http.LimitHeaders;
import dev.sluice.http.Problem;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.util.AsciiString;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpServerResponse;
import jakarta.ws.rs.core.MediaType;
import jakarta.ws.rs.core.Response;
import java.util.Locale;

/** Writes Sluice's own answers through Vert.x or Quarkus REST. */
public final class Answers {
    public static final CharSequence CONTENT_TYPE = HttpHeaders.createOptimized("Content-Type");
    public static final CharSequence JSON = HttpHeaders.createOptimized("application/json");

    /** Netty copies this kind of text in one piece, where it would write a string a byte at a time. */
    public static final LimitHeaders.Ascii ASCII = (bytes, length) -> new AsciiString(bytes, 0, length, false);

    private Answers() {}

    /** A problem whose cause is the usual phrase of its status. */
    public static Problem problem(int status) {
        String phrase = HttpResponseStatus.valueOf(status).reasonPhrase();
        return new Problem(status, phrase.charAt(0) + phrase.substring(1).toLowerCase(Locale.ROOT));
    }

    public static void send(Problem problem, HttpServerResponse response) {
        var unused = response.setStatusCode(problem.status())
                .putHeader(CONTENT_TYPE, JSON)
                .end(Buffer.buffer(problem.json()));
    }

    public static Response response(Problem problem) {
        return Response.status(problem.status())
                .type(MediaType.APPLICATION_JSON_TYPE)
                .entity(problem.json())
                .build();
    }
}
