package dev.sluice.server.transport;

import dev.sluice.support.tasks.ThrottledLog;
import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelPipeline;
import io.netty.channel.ChannelPromise;
import io.netty.handler.codec.http.HttpClientCodec;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.util.ReferenceCountUtil;
import io.vertx.core.http.HttpConnection;
import io.vertx.core.net.impl.ConnectionBase;
import org.jspecify.annotations.Nullable;

/**
 * Lets exactly one response through for each request on a connection to the backend. Any further one would be taken for
 * the answer to the next request, which may be another client's.
 *
 * <p>Vert.x takes every interim response but 100 and 103 for the final one, so interim responses are dropped here. A
 * backend that sends a response which nobody asked for loses its connection.
 */
public final class FinalResponses extends ChannelDuplexHandler {
    private static final ThrottledLog LOG = new ThrottledLog(FinalResponses.class);

    private final HttpConnection connection;
    private boolean awaited;
    private int status;

    /** The end of a response frees its connection, so it is held back until the rest of the same read has been seen. */
    private @Nullable LastHttpContent end;

    private FinalResponses(HttpConnection connection) {
        this.connection = connection;
    }

    public static void addTo(HttpConnection connection) {
        ChannelPipeline pipeline = ((ConnectionBase) connection).channel().pipeline();
        pipeline.addAfter(pipeline.context(HttpClientCodec.class).name(), null, new FinalResponses(connection));
    }

    @Override
    public void write(ChannelHandlerContext context, Object message, ChannelPromise promise) {
        awaited |= message instanceof HttpRequest;
        var unused = context.write(message, promise);
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        if (message instanceof HttpResponse response && awaited) {
            status = response.status().code();
        }
        if (status == 101) {
            // What follows is no longer HTTP.
            context.pipeline().remove(this);
            context.fireChannelRead(message);
        } else if (!awaited) {
            ReferenceCountUtil.release(message);
            LOG.warn(() -> "The backend sent more than its response, so that connection was closed");
            var unused = connection.shutdown();
        } else if (status >= 100 && status < 200) {
            ReferenceCountUtil.release(message);
        } else if (message instanceof LastHttpContent last) {
            awaited = false;
            end = last;
        } else {
            context.fireChannelRead(message);
        }
    }

    @Override
    public void channelReadComplete(ChannelHandlerContext context) {
        passEndOn(context);
        context.fireChannelReadComplete();
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        passEndOn(context);
        context.fireChannelInactive();
    }

    private void passEndOn(ChannelHandlerContext context) {
        LastHttpContent last = end;
        end = null;
        if (last != null) {
            context.fireChannelRead(last);
        }
    }
}
