package dev.sluice.server.proxy;

import static java.util.Objects.requireNonNull;

import dev.sluice.server.proxy.io.Sockets;
import dev.sluice.server.transport.CutOff;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http2.Http2StreamChannel;
import io.netty.util.ReferenceCountUtil;
import java.io.IOException;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** A channel on which a client sends requests: an HTTP/1 connection, or one stream of HTTP/2. It runs one {@link Exchange} at a time. */
abstract class ClientSide extends ChannelInboundHandlerAdapter {
    final Client client;
    final Channel channel;
    private @Nullable Exchange exchange;
    private @Nullable ScheduledFuture<?> timer;

    ClientSide(Client client, Channel channel) {
        this.client = client;
        this.channel = channel;
    }

    /** Called when the exchange has written its response. Unless {@code reusable}, the channel can carry no more. */
    abstract void afterExchange(boolean reusable, long nowNanos);

    /** Ends the channel in a way that shows the client that its response is incomplete. */
    abstract void breakOff();

    /** Returns the time at which to close the channel if it has no exchange. */
    abstract long idleDeadlineNanos();

    /** Whether this is a connection, which can be closed or upgraded, and not one of a connection's streams. */
    final boolean isWholeConnection() {
        return !(channel instanceof Http2StreamChannel);
    }

    final void onExchangeOver(boolean reusable, long nowNanos) {
        exchange = null;
        afterExchange(reusable, nowNanos);
    }

    @Override
    public final void handlerAdded(ChannelHandlerContext context) {
        timer = channel.eventLoop().schedule(this::onTimer, client.proxy().tickNanos, TimeUnit.NANOSECONDS);
    }

    @Override
    public final void handlerRemoved(ChannelHandlerContext context) {
        requireNonNull(timer).cancel(false);
    }

    private void onTimer() {
        long now = client.nowNanos();
        long left = (exchange == null ? idleDeadlineNanos() : exchange.enforceDeadlines(now)) - now;
        if (exchange == null && idleDeadlineNanos() - now <= 0) {
            breakOff();
        } else {
            long tick = client.proxy().tickNanos;
            timer = channel.eventLoop()
                    .schedule(this::onTimer, left > 0 ? Math.min(left, tick) : tick, TimeUnit.NANOSECONDS);
        }
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object part) {
        if (part instanceof HttpRequest request) {
            exchange = new Exchange(this, request);
            exchange.start();
        }
        if (part instanceof HttpContent content && exchange != null) {
            exchange.onBody(content);
        } else {
            ReferenceCountUtil.release(part);
        }
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        Exchange last = exchange;
        exchange = null;
        if (last != null) {
            last.onClientGone();
        }
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable failure) {
        Sockets.logOwnFault("A request to the proxy failed", failure);
        if (exchange != null && !(failure instanceof IOException)) {
            exchange.inquiry.onCutOff(Sockets.isPeersFault(failure) ? CutOff.MALFORMED : CutOff.FAILED);
        }
        breakOff();
    }
}
