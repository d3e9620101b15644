package dev.sluice.server.transport;

import dev.sluice.server.transport.direct.DirectHttp1;
import dev.sluice.server.transport.route.DirectRoutes;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.http2.Http2ConnectionHandler;
import io.vertx.core.http.HttpServerOptions;

/**
 * Installs the HTTP/1 or HTTP/2 limits once Vert.x has detected the protocol. Vert.x builds its pipeline from a
 * connection's first bytes, so those are passed on one at a time. That way the limits are in place before a whole
 * request can arrive.
 */
final class ProtocolDetector extends ChannelInboundHandlerAdapter {
    private static final String DECODER = "httpDecoder";
    private static final String ENCODER = "httpEncoder";

    private final ConnectionBounds bounds;
    private final HttpServerOptions options;
    private final DirectRoutes routes;
    private int passed;
    private boolean detected;

    ProtocolDetector(ConnectionBounds bounds, HttpServerOptions options, DirectRoutes routes) {
        this.routes = routes;
        this.bounds = bounds;
        this.options = options;
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        ByteBuf bytes = (ByteBuf) message;
        while (!detected && !install(context) && bytes.isReadable()) {
            passed++;
            context.fireChannelRead(bytes.readBytes(1));
        }
        context.fireChannelRead(bytes);
    }

    private boolean install(ChannelHandlerContext context) {
        Http2ConnectionHandler http2 = context.pipeline().get(Http2ConnectionHandler.class);
        if (http2 != null) {
            Http2Opening.watch(http2);
            Http2Bounds streams = new Http2Bounds(context.pipeline().context(http2), bounds, passed, routes);
            context.pipeline().addAfter(context.name(), null, streams);
            bounds.speak(streams);
            detected = true;
        } else if (context.pipeline().get(DECODER) != null) {
            Http1Bounds requests = new Http1Bounds(options, bounds);
            context.pipeline().addAfter(ENCODER, null, requests.answerWatcher());
            context.pipeline().replace(DECODER, DECODER, requests);
            context.pipeline().addAfter(DECODER, null, new DirectHttp1(routes, requests, bounds.account.peer()));
            bounds.speak(requests);
            detected = true;
        }
        return detected;
    }
}
