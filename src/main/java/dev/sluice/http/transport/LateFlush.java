package dev.sluice.http.transport;

import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.channel.ChannelPromise;
import io.vertx.core.http.HttpConnection;
import io.vertx.core.net.impl.ConnectionBase;

/**
 * Sends a connection's answers once its event loop has read from all that were ready. Deciding many requests and then
 * sending many answers costs less than taking turns: caches stay warm, and a local balancer is woken less often.
 */
public final class LateFlush extends ChannelOutboundHandlerAdapter {
    private boolean due;

    LateFlush() {}

    /** Does the same for the requests on a connection that Sluice has opened. */
    public static void addTo(HttpConnection connection) {
        ((ConnectionBase) connection).channel().pipeline().addFirst(new LateFlush());
    }

    @Override
    public void flush(ChannelHandlerContext context) {
        if (!due) {
            due = true;
            context.executor().execute(() -> {
                due = false;
                context.flush();
            });
        }
    }

    @Override
    public void close(ChannelHandlerContext context, ChannelPromise promise) {
        var unused = context.flush().close(promise);
    }
}
