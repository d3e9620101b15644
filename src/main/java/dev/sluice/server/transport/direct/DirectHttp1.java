package dev.sluice.server.transport.direct;

import dev.sluice.http.RequestHead;
import dev.sluice.http.vertx.VertxHeaders;
import dev.sluice.rules.request.Address;
import dev.sluice.server.transport.route.DirectRoutes;
import dev.sluice.server.transport.route.Route;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.LastHttpContent;
import io.vertx.core.MultiMap;
import org.jspecify.annotations.Nullable;

/**
 * Serves simple requests for the {@link DirectRoutes} right after the decoder, and writes each response as one buffer.
 * It leaves to the router any request that needs other HTTP features, such as a chunked body or
 * {@code Connection: close}.
 */
public final class DirectHttp1 extends ChannelInboundHandlerAdapter {
    /** The decoder in front of this handler. Answers keep their order, because it passes on one request at a time. */
    public interface Decoder {
        /** The current request has been answered, so the next one may be passed on. */
        void onAnswered();

        /** Frees the long headers of the current request. */
        void dropLongHeaders(MultiMap headers);
    }

    private final DirectRoutes routes;
    private final Decoder decoder;
    private final Address peer;
    private final HostCheck hosts = new HostCheck();

    /** The call that is being read or answered. */
    private @Nullable Http1Call call;

    /** Whether any message has been passed to the router since the last {@code channelReadComplete}. */
    private boolean passedOn;

    public DirectHttp1(DirectRoutes routes, Decoder decoder, Address peer) {
        this.routes = routes;
        this.decoder = decoder;
        this.peer = peer;
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        // Most bodies are the shared empty one. Compare with it first, because instanceof on an interface is slow.
        if (message != LastHttpContent.EMPTY_LAST_CONTENT && message instanceof HttpRequest request) {
            call = accept(context, request);
        } else if (call != null) {
            HttpContent content = (HttpContent) message;
            try {
                call.receive(content.content(), content instanceof LastHttpContent);
            } finally {
                content.release();
            }
            return;
        }
        if (call == null) {
            passedOn = true;
            context.fireChannelRead(message);
        }
    }

    private @Nullable Http1Call accept(ChannelHandlerContext context, HttpRequest request) {
        // A request that failed to decode has Netty's headers class, so the cast below would fail.
        if (request.decoderResult().isFailure()) {
            return null;
        }
        MultiMap headers = (MultiMap) request.headers();
        Route route = routes.find(request.uri(), headers);
        String host = route != null && isPlain(request, headers) ? headers.get(HttpHeaderNames.HOST) : null;
        return route == null || hosts.hostOf(host) == null
                ? null
                : new Http1Call(
                        context,
                        route,
                        new RequestHead(request.method().name(), request.uri(), host, new VertxHeaders(headers), peer));
    }

    private static boolean isPlain(HttpRequest request, MultiMap headers) {
        String length = headers.get(HttpHeaderNames.CONTENT_LENGTH);
        return HttpVersion.HTTP_1_1.equals(request.protocolVersion())
                && (HttpMethod.GET.equals(request.method()) || HttpMethod.POST.equals(request.method()))
                && (length == null || length.length() < 5)
                && !headers.contains(HttpHeaderNames.TRANSFER_ENCODING)
                && !headers.contains(HttpHeaderNames.EXPECT)
                && (!headers.contains(HttpHeaderNames.CONNECTION)
                        || HttpHeaderValues.KEEP_ALIVE.contentEqualsIgnoreCase(
                                String.join(",", headers.getAll(HttpHeaderNames.CONNECTION))));
    }

    @Override
    public void channelReadComplete(ChannelHandlerContext context) {
        if (passedOn) {
            passedOn = false;
            context.fireChannelReadComplete();
        }
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        if (call != null) {
            call.hangUp();
        }
        context.fireChannelInactive();
    }

    private final class Http1Call extends DirectCall {
        private final Http1Answer answer = new Http1Answer();

        Http1Call(ChannelHandlerContext context, Route route, RequestHead head) {
            super(context, route, head);
        }

        @Override
        public void dropLongHeaders() {
            decoder.dropLongHeaders(((VertxHeaders) head().headers()).map());
        }

        @Override
        public void header(CharSequence name, CharSequence value) {
            answer.header(name, value);
        }

        @Override
        public void trailer(CharSequence name, CharSequence value) {
            answer.header(name, value);
        }

        @Override
        void write(int status, byte[] content) {
            call = null;
            var unused = context.writeAndFlush(answer.encode(status, content, context.alloc()), context.voidPromise());
            decoder.onAnswered();
        }
    }
}
