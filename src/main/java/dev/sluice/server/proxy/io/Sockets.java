package dev.sluice.server.proxy.io;

import dev.sluice.rules.request.Address;
import dev.sluice.rules.request.AddressRanges;
import dev.sluice.server.transport.Account;
import dev.sluice.server.transport.Connections;
import dev.sluice.server.transport.EventLoops;
import dev.sluice.support.tasks.ThrottledLog;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.PooledByteBufAllocator;
import io.netty.buffer.Unpooled;
import io.netty.channel.AdaptiveRecvByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.ChannelPromise;
import io.netty.channel.EventLoop;
import io.netty.channel.group.ChannelGroup;
import io.netty.channel.group.DefaultChannelGroup;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.channel.socket.DuplexChannel;
import io.netty.handler.codec.DecoderException;
import io.netty.handler.codec.http2.Http2Exception;
import io.netty.handler.codec.http2.Http2FrameStreamException;
import io.netty.handler.ssl.SslCloseCompletionEvent;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.concurrent.ImmediateEventExecutor;
import io.vertx.core.Vertx;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;

/** Opens the proxy's listeners and sockets, counts each under the shared caps, and closes them all at shutdown. */
public final class Sockets {
    private static final ThrottledLog LOG = new ThrottledLog(Sockets.class);

    /** While memory is short, a socket is read in pieces of this size, and paused once more than this is waiting. */
    static final int TIGHT_BYTES = 4 * 1024;

    private final ChannelGroup open = new DefaultChannelGroup(ImmediateEventExecutor.INSTANCE, true);
    private final Vertx vertx;
    private final Connections connections;
    private final AddressRanges balancers;
    private volatile boolean closing;

    /** {@code balancers} are the peers that start each connection with a PROXY protocol header. */
    public Sockets(Vertx vertx, Connections connections, AddressRanges balancers) {
        this.balancers = balancers;
        this.vertx = vertx;
        this.connections = connections;
    }

    /** Blocks until the port is open, and throws if it cannot be opened. */
    public void listen(InetSocketAddress address, BiConsumer<Channel, Account> onAccepted) {
        open.add(EventLoops.listener(vertx)
                .childHandler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel channel) {
                        channel.config().setOption(ChannelOption.ALLOW_HALF_CLOSURE, true);
                        Account account =
                                adopt(channel, Address.of(((InetSocketAddress) channel.remoteAddress()).getAddress()));
                        Runnable serve = () -> {
                            channel.pipeline().addLast(new ForgedProxyHeader(account));
                            onAccepted.accept(channel, account);
                        };
                        if (balancers.contains(account.peer())) {
                            ProxyProtocol.expect(channel, account, serve);
                        } else {
                            serve.run();
                        }
                    }
                })
                .bind(address)
                .syncUninterruptibly()
                .channel());
    }

    public long nowNanos() {
        return connections.nowNanos();
    }

    /** Creates and registers a socket that is ready to connect. Call this on the event loop. */
    public Channel register(EventLoop loop) {
        Channel channel = EventLoops.socket(vertx);
        var unused = loop.register(channel);
        return channel;
    }

    /** Sets a socket up for forwarding, and counts it against this client. */
    public Account adopt(Channel channel, Address client) {
        Account account = Account.open(connections, channel, client);
        // A peer that stops reading may have answered first, so a failed write must leave the socket open for reading.
        channel.config()
                .setAutoClose(false)
                .setAllocator(PooledByteBufAllocator.DEFAULT)
                .setRecvByteBufAllocator(new Reads(account));
        channel.config().setOption(ChannelOption.TCP_NODELAY, true);
        open.add(channel);
        return account;
    }

    private static final class Reads extends AdaptiveRecvByteBufAllocator {
        private final Account account;

        Reads(Account account) {
            this.account = account;
            maxMessagesPerRead(4);
        }

        @Override
        @SuppressWarnings("deprecation") // Netty's own interface still returns the older kind of handle.
        public Handle newHandle() {
            return new DelegatingHandle(super.newHandle()) {
                @Override
                public ByteBuf allocate(ByteBufAllocator allocator) {
                    return allocator.ioBuffer(account.isTight() ? Math.min(guess(), TIGHT_BYTES) : guess());
                }
            };
        }
    }

    /** Flushes the socket and then half-closes it, so that it can still be read. */
    public static ChannelFuture endOutput(Channel channel) {
        SslHandler tls = channel.pipeline().get(SslHandler.class);
        ChannelPromise ended = channel.newPromise();
        var unused = channel.writeAndFlush(Unpooled.EMPTY_BUFFER).addListener(written -> {
            ChannelFuture farewell = tls == null ? channel.newSucceededFuture() : tls.closeOutbound();
            var unusedFarewell = farewell.addListener(sent -> {
                var unusedShutdown = ((DuplexChannel) channel).shutdownOutput(ended);
            });
        });
        return ended;
    }

    /** Whether the event says that the peer will send nothing more. */
    public static boolean endsInput(Object event) {
        return event instanceof ChannelInputShutdownEvent || event instanceof SslCloseCompletionEvent;
    }

    /** Whether the failure is a broken connection or a protocol violation by the peer, and not a fault in the proxy. */
    public static boolean isPeersFault(Throwable failure) {
        return failure instanceof IOException
                || failure instanceof DecoderException
                || failure instanceof Http2Exception
                || failure instanceof Http2FrameStreamException;
    }

    /** Logs the failure unless it is a peer's fault. */
    public static void logOwnFault(String message, Throwable failure) {
        if (!isPeersFault(failure)) {
            LOG.error(message, failure);
        }
    }

    /** Whether {@link #closeAll} has been called, so that sockets are now closing because of the shutdown. */
    public boolean areClosing() {
        return closing;
    }

    public void closeAll() {
        closing = true;
        var unused = open.close().awaitUninterruptibly(1, TimeUnit.SECONDS);
    }
}
