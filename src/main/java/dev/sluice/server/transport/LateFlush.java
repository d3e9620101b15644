package dev.sluice.server.transport;

import static java.util.Objects.requireNonNull;

import dev.sluice.support.tasks.DeferredTask;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.channel.ChannelPromise;
import io.vertx.core.http.HttpConnection;
import io.vertx.core.net.impl.ConnectionBase;
import org.jspecify.annotations.Nullable;

/**
 * Sends a connection's answers once its event loop has read from all that were ready. Deciding many requests and then
 * sending many answers costs less than taking turns: caches stay warm, and a local balancer is woken less often.
 */
public final class LateFlush extends ChannelOutboundHandlerAdapter {
    private @Nullable DeferredTask flush;

    LateFlush() {}

    /** Does the same for the requests on a connection that Sluice has opened. */
    public static void addTo(HttpConnection connection) {
        ((ConnectionBase) connection).channel().pipeline().addFirst(new LateFlush());
    }

    @Override
    public void handlerAdded(ChannelHandlerContext context) {
        flush = new DeferredTask(context.executor(), context::flush);
    }

    @Override
    public void flush(ChannelHandlerContext context) {
        requireNonNull(flush).request();
    }

    @Override
    public void close(ChannelHandlerContext context, ChannelPromise promise) {
        var unused = context.flush().close(promise);
    }
}
