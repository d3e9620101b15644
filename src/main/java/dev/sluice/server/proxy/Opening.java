package dev.sluice.server.proxy;

import static java.util.Objects.requireNonNull;

import dev.sluice.server.proxy.io.Sockets;
import dev.sluice.server.transport.LateFlush;
import dev.sluice.server.transport.PeerLimits;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelPipeline;
import io.netty.handler.codec.ByteToMessageDecoder;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.ReferenceCountUtil;
import java.util.List;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Takes a new connection through its TLS handshake, if there is one, and then chooses HTTP/1 or HTTP/2 by its first bytes. */
final class Opening extends ByteToMessageDecoder {
    /** About what the JDK and Netty hold for a handshake that is under way. */
    private static final int HANDSHAKE_BYTES = 48 * 1024;

    private static final int PREFACE_START = 'P' << 24 | 'R' << 16 | 'I' << 8 | ' ';

    private final Client client;
    private boolean needsTls;
    private @Nullable ScheduledFuture<?> deadline;

    Opening(Client client) {
        this.client = client;
        this.needsTls = client.proxy().tls.servesClients();
    }

    @Override
    public void handlerAdded(ChannelHandlerContext context) {
        deadline = context.executor().schedule(client.account()::drop, PeerLimits.HEADERS_NANOS, TimeUnit.NANOSECONDS);
    }

    @Override
    protected void handlerRemoved0(ChannelHandlerContext context) {
        requireNonNull(deadline).cancel(false);
    }

    /** Adds the TLS handler only when the first bytes arrive, so that a silent connection costs almost nothing. */
    @Override
    public void channelRead(ChannelHandlerContext context, Object bytes) throws Exception {
        if (!needsTls) {
            super.channelRead(context, bytes);
            return;
        }
        needsTls = false;
        client.account().addBytes(HANDSHAKE_BYTES);
        if (client.account().isDropped()) {
            ReferenceCountUtil.release(bytes);
            return;
        }
        SslHandler tls = client.proxy().tls.fromClient(client.account().peer());
        var unused = tls.handshakeFuture().addListener(ended -> client.account().addBytes(-HANDSHAKE_BYTES));
        context.pipeline().addFirst(tls).fireChannelRead(bytes);
    }

    @Override
    protected void decode(ChannelHandlerContext context, ByteBuf bytes, List<Object> out) {
        if (bytes.readableBytes() < Integer.BYTES) {
            return;
        }
        ChannelPipeline pipeline = context.pipeline().addLast(new LateFlush());
        if (bytes.getInt(bytes.readerIndex()) == PREFACE_START) {
            Http2Connection.addTo(pipeline, client);
        } else {
            Http1Connection.addTo(pipeline, client);
        }
        pipeline.remove(this);
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
        if (Sockets.endsInput(event)) {
            client.account().drop();
        }
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable failure) {
        Sockets.logOwnFault("A connection could not be opened", failure);
        client.account().drop();
    }
}
