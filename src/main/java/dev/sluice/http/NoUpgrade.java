package dev.sluice.http;

import io.netty.bootstrap.ChannelInitializerExtension;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpRequest;
import io.quarkus.runtime.annotations.RegisterForReflection;

/**
 * Makes the server ignore {@code Upgrade: h2c}.
 *
 * <p>Balancers pass on their client's. Vert.x would answer it with 400, or switch protocols and so give that client a
 * tunnel from the balancer's trusted address. Its only setting also turns off plain HTTP/2, which gRPC needs.
 */
@RegisterForReflection
public final class NoUpgrade extends ChannelInitializerExtension {
    /** Vert.x's handler, which looks at the first request of an HTTP/1 connection. */
    private static final String UPGRADER = "h2c";

    /** Enough to tell any HTTP/1 request from HTTP/2, and too few to be a request. */
    private static final int FIRST_BYTES = 8;

    @Override
    public void postInitializeServerChildChannel(Channel channel) {
        channel.pipeline().addFirst(new Installer());
    }

    /** Vert.x builds its pipeline on the first bytes, so those go ahead alone. */
    private static final class Installer extends ChannelInboundHandlerAdapter {
        private int passed;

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
            context.pipeline().remove(this);
        }
    }

    private static final class Remover extends ChannelInboundHandlerAdapter {
        @Override
        public void channelRead(ChannelHandlerContext context, Object message) {
            if (message instanceof HttpRequest request) {
                request.headers().remove(HttpHeaderNames.UPGRADE);
            }
            context.fireChannelRead(message);
            context.pipeline().remove(this);
        }
    }
}
