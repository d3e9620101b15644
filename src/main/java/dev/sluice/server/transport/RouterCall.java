package dev.sluice.server.transport;

import dev.sluice.http.RequestHead;
import dev.sluice.http.Requester;
import dev.sluice.http.vertx.VertxRequester;
import dev.sluice.server.transport.route.HttpCall;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpVersion;
import io.vertx.ext.web.RoutingContext;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A call that came through the router. */
public final class RouterCall implements HttpCall {
    private final RoutingContext http;
    private final RequestHead head;
    private final Requester requester;

    public RouterCall(RoutingContext http, RequestHead head) {
        this.http = http;
        this.head = head;
        this.requester = VertxRequester.of(http);
    }

    @Override
    public RequestHead head() {
        return head;
    }

    @Override
    public Executor loop() {
        return requester.loop();
    }

    @Override
    public void onHangUp(Runnable action) {
        requester.onHangUp(action);
    }

    @Override
    public void readBody(Consumer<byte @Nullable []> action) {
        HttpServerRequest request = http.request();
        Buffer body = Buffer.buffer();
        request.handler(chunk -> {
            if (body.length() <= MAX_BODY_BYTES && body.appendBuffer(chunk).length() > MAX_BODY_BYTES) {
                action.accept(null);
            }
        });
        request.endHandler(end -> {
            if (body.length() <= MAX_BODY_BYTES) {
                action.accept(body.getBytes());
            }
        });
        request.resume();
    }

    @Override
    public void dropLongHeaders() {
        LongHeaders.drop(http.request());
    }

    @Override
    public void header(CharSequence name, CharSequence value) {
        http.response().headers().set(name, value);
    }

    @Override
    public void trailer(CharSequence name, CharSequence value) {
        if (http.request().version() == HttpVersion.HTTP_2) {
            http.response().putTrailer(name, value);
        } else {
            header(name, value);
        }
    }

    @Override
    public void send(int status, byte[] body) {
        if (!http.response().ended() && !http.response().closed()) {
            http.response().setStatusCode(status);
            // Over HTTP/2 an empty buffer would be sent as a DATA frame, but a gRPC error must consist only of headers.
            var unused =
                    body.length == 0 ? http.response().end() : http.response().end(Buffer.buffer(body));
        }
    }
}
