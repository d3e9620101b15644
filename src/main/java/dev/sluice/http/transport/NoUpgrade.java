package dev.sluice.http.transport;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpRequest;

/**
 * Makes the server ignore {@code Upgrade: h2c}.
 *
 * <p>Balancers pass on their client's. Vert.x would answer it with 400, or switch protocols and so give that client a
 * tunnel from the balancer's trusted address. Its only setting also turns off plain HTTP/2, which gRPC needs.
 */
final class NoUpgrade extends ChannelInboundHandlerAdapter {
    /** Vert.x's handler, which looks at the first request of an HTTP/1 connection. */
    private static final String UPGRADER = "h2c";

    /** Enough to tell any HTTP/1 request from HTTP/2, and too few to be a request. */
    private static final int FIRST_BYTES = 8;

    private int passed;

    /** Vert.x builds its pipeline on the first bytes, so those go ahead alone. */
    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        ByteBuf bytes = (ByteBuf) message;
        int count = Math.min(FIRST_BYTES - passed, bytes.readableBytes());
        passed += count;
        context.fireChannelRead(bytes.readBytes(count));
        if (passed < FIRST_BYTES) {
            bytes.release();
            return;
        }
        if (context.pipeline().get(UPGRADER) != null) {
            context.pipeline().addBefore(UPGRADER, null, new Remover());
        }
        context.fireChannelRead(bytes);
        if (!context.isRemoved()) {
            context.pipeline().remove(this);
        }
    }

    private static final class Remover extends ChannelInboundHandlerAdapter {
        @Override
        public void channelRead(ChannelHandlerContext context, Object message) {
            if (message instanceof HttpRequest request) {
                request.headers().remove(HttpHeaderNames.UPGRADE);
            }
            context.pipeline().remove(this);
            context.fireChannelRead(message);
        }
    }
}
