package dev.sluice.http.server;

import dev.sluice.http.Problem;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.ext.web.RoutingContext;
import java.util.function.Consumer;

/** Reads a small body as it is, whatever its content type says, because {@code curl -d} calls JSON a form. */
public final class RequestBody {
    public static final int MAX_BYTES = 64 * 1024;

    private static final Problem TOO_LARGE = new Problem(413, "The body is larger than 64 KiB");

    private RequestBody() {}

    public static void read(RoutingContext http, Consumer<byte[]> action) {
        HttpServerRequest request = http.request();
        Buffer body = Buffer.buffer();
        request.handler(chunk -> {
            if (!http.response().ended() && body.appendBuffer(chunk).length() > MAX_BYTES) {
                TOO_LARGE.send(http.response());
            }
        });
        request.endHandler(end -> {
            try {
                if (!http.response().ended()) {
                    action.accept(body.getBytes());
                }
            } catch (RuntimeException e) {
                http.fail(e);
            }
        });
        request.resume();
    }
}
