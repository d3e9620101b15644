package dev.sluice.server.transport;

import dev.sluice.server.transport.direct.DirectHttp1;
import dev.sluice.server.transport.route.DirectRoutes;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.http2.Http2ConnectionHandler;
import io.vertx.core.http.HttpServerOptions;

/**
 * Adds the guard for HTTP/1 or HTTP/2 once Vert.x has chosen between them. Vert.x builds its pipeline on the first bytes
 * of a connection, so those go ahead one at a time, and the guard is in place before they can make up a request.
 */
final class ProtocolDetector extends ChannelInboundHandlerAdapter {
    private static final String DECODER = "httpDecoder";
    private static final String ENCODER = "httpEncoder";

    private final ConnectionGuard guard;
    private final HttpServerOptions options;
    private final DirectRoutes routes;
    private int passed;
    private boolean detected;

    ProtocolDetector(ConnectionGuard guard, HttpServerOptions options, DirectRoutes routes) {
        this.routes = routes;
        this.guard = guard;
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
            Http2Guard streams = new Http2Guard(context.pipeline().context(http2), guard, passed, routes);
            context.pipeline().addAfter(context.name(), null, streams);
            guard.speak(streams);
            detected = true;
        } else if (context.pipeline().get(DECODER) != null) {
            Http1Guard requests = new Http1Guard(options, guard);
            context.pipeline().addAfter(ENCODER, null, requests.answerWatcher());
            context.pipeline().replace(DECODER, DECODER, requests);
            context.pipeline().addAfter(DECODER, null, new DirectHttp1(routes, requests, guard.peer()));
            guard.speak(requests);
            detected = true;
        }
        return detected;
    }
}
