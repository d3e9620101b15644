package dev.sluice.server.transport;

import static java.util.Objects.requireNonNull;

import dev.sluice.support.tasks.DeferredTask;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.channel.ChannelPromise;
import org.jspecify.annotations.Nullable;

/**
 * Defers a connection's flush until its event loop has read from all ready connections. Batching the decisions and then
 * the writes is cheaper than interleaving them: CPU caches stay warm, and a local load balancer is woken less often.
 */
public final class LateFlush extends ChannelOutboundHandlerAdapter {
    private @Nullable DeferredTask flush;

    @Override
    public void handlerAdded(ChannelHandlerContext context) {
        flush = new DeferredTask(context.executor(), context::flush);
    }

    @Override
    public void flush(ChannelHandlerContext context) {
        if (context.channel().isWritable()) {
            requireNonNull(flush).request();
        } else {
            context.flush();
        }
    }

    @Override
    public void close(ChannelHandlerContext context, ChannelPromise promise) {
        var unused = context.flush().close(promise);
    }
}
