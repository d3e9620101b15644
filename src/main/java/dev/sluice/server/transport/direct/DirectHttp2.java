package dev.sluice.server.transport.direct;

import dev.sluice.http.RequestHead;
import dev.sluice.http.vertx.VertxHeaders;
import dev.sluice.rules.request.Address;
import dev.sluice.server.transport.route.DirectRoutes;
import dev.sluice.server.transport.route.Route;
import dev.sluice.support.tasks.DeferredTask;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http2.DefaultHttp2Headers;
import io.netty.handler.codec.http2.Http2ConnectionHandler;
import io.netty.handler.codec.http2.Http2Headers;
import io.netty.util.AsciiString;
import io.vertx.core.MultiMap;
import io.vertx.core.http.impl.headers.Http2HeadersAdaptor;
import org.jspecify.annotations.Nullable;

/** Serves the streams of one HTTP/2 connection that are for the {@link DirectRoutes}, bypassing Vert.x. */
public final class DirectHttp2 {
    private static final AsciiString OK = AsciiString.of("200");

    private final DirectRoutes routes;
    private final Http2ConnectionHandler codec;
    private final Address peer;
    private final HostCheck hosts = new HostCheck();

    /** Flushes all the responses of one event loop iteration together. */
    private final DeferredTask flush;

    public DirectHttp2(DirectRoutes routes, Http2ConnectionHandler codec, ChannelHandlerContext ofCodec, Address peer) {
        this.flush = new DeferredTask(ofCodec.executor(), () -> codec.flush(ofCodec));
        this.routes = routes;
        this.codec = codec;
        this.peer = peer;
    }

    /** Returns null to leave the stream to Vert.x. */
    public @Nullable DirectCall accept(ChannelHandlerContext context, int stream, Http2Headers headers, boolean last) {
        boolean post = HttpMethod.POST.asciiName().contentEquals(headers.method());
        CharSequence path = headers.path();
        String target = path == null ? "" : path.toString();
        MultiMap all = new Http2HeadersAdaptor(headers);
        Route route = post || (last && HttpMethod.GET.asciiName().contentEquals(headers.method()))
                ? routes.find(target, all)
                : null;
        CharSequence length = route == null ? null : headers.get(HttpHeaderNames.CONTENT_LENGTH);
        boolean plain = route != null
                && headers.scheme() != null
                && (length == null || length.length() < 5)
                && !headers.contains(HttpHeaderNames.HOST)
                && !headers.contains(HttpHeaderNames.EXPECT);
        String host = plain ? hosts.hostOf(headers.authority()) : null;
        return route == null || host == null
                ? null
                : new Http2Call(
                        context,
                        stream,
                        route,
                        new RequestHead(post ? "POST" : "GET", target, host, new VertxHeaders(all), peer));
    }

    private final class Http2Call extends DirectCall {
        private final int stream;
        private final Http2Headers headers = new DefaultHttp2Headers(false, 4);
        private @Nullable Http2Headers trailers;

        Http2Call(ChannelHandlerContext context, int stream, Route route, RequestHead head) {
            super(context, route, head);
            this.stream = stream;
        }

        /** Does nothing, because the headers would still count towards the connection's bytes. */
        @Override
        public void dropLongHeaders() {}

        @Override
        public void header(CharSequence name, CharSequence value) {
            headers.add(AsciiString.of(name).toLowerCase(), value);
        }

        @Override
        public void trailer(CharSequence name, CharSequence value) {
            trailers = (trailers == null ? new DefaultHttp2Headers(false, 2) : trailers).add(name, value);
        }

        /** A write fails only if the stream or the connection has gone, and then nobody waits for the answer. */
        @Override
        void write(int status, byte[] content) {
            headers.status(status == 200 ? OK : Integer.toString(status));
            if (trailers == null) {
                headers.addInt(HttpHeaderNames.CONTENT_LENGTH, content.length);
            }
            var unused = codec.encoder()
                    .writeHeaders(
                            context, stream, headers, 0, content.length == 0 && trailers == null, context.newPromise());
            if (content.length > 0) {
                var unusedData = codec.encoder()
                        .writeData(
                                context,
                                stream,
                                Unpooled.wrappedBuffer(content),
                                0,
                                trailers == null,
                                context.newPromise());
            }
            if (trailers != null) {
                var unusedTrailers =
                        codec.encoder().writeHeaders(context, stream, trailers, 0, true, context.newPromise());
            }
            flush.request();
        }
    }
}
