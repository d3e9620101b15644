package dev.sluice.server.proxy.io;

import static java.util.Objects.requireNonNull;

import dev.sluice.rules.request.Address;
import dev.sluice.server.transport.Account;
import dev.sluice.server.transport.PeerLimits;
import dev.sluice.support.tasks.ThrottledLog;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.handler.codec.haproxy.HAProxyCommand;
import io.netty.handler.codec.haproxy.HAProxyMessage;
import io.netty.handler.codec.haproxy.HAProxyMessageDecoder;
import io.netty.handler.codec.haproxy.HAProxyProxiedProtocol;
import io.netty.util.concurrent.ScheduledFuture;
import java.io.IOException;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Reads the PROXY protocol header with which a balancer starts a connection, and makes its source the connection's peer. */
final class ProxyProtocol extends SimpleChannelInboundHandler<HAProxyMessage> {
    private static final ThrottledLog LOG = new ThrottledLog(ProxyProtocol.class);

    /** Balancers add a few small fields to a header of version 2, and the protocol would allow 64 KB of them. */
    private static final int MAX_FIELD_BYTES = 4_096;

    private final Account account;
    private final Runnable whenRead;
    private @Nullable ScheduledFuture<?> deadline;

    private ProxyProtocol(Account account, Runnable whenRead) {
        this.account = account;
        this.whenRead = whenRead;
    }

    /** Once the header has been read, {@code whenRead} adds the handlers for what follows it. */
    static void expect(Channel channel, Account account, Runnable whenRead) {
        channel.pipeline().addLast(new HAProxyMessageDecoder(MAX_FIELD_BYTES), new ProxyProtocol(account, whenRead));
    }

    @Override
    public void handlerAdded(ChannelHandlerContext context) {
        deadline = context.executor()
                .schedule(() -> refuse("did not come in time"), PeerLimits.HEADERS_NANOS, TimeUnit.NANOSECONDS);
    }

    @Override
    public void handlerRemoved(ChannelHandlerContext context) {
        requireNonNull(deadline).cancel(false);
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, HAProxyMessage header) {
        if (account.isDropped()) {
            return;
        }
        // A balancer's own connection, such as a health check, has no source or one that is not an IP address.
        HAProxyProxiedProtocol.AddressFamily family = header.proxiedProtocol().addressFamily();
        if (header.command() == HAProxyCommand.PROXY
                && (family == HAProxyProxiedProtocol.AddressFamily.AF_IPv4
                        || family == HAProxyProxiedProtocol.AddressFamily.AF_IPv6)) {
            Address source = Address.parse(header.sourceAddress());
            if (source == null) {
                refuse("has a source that is not an address");
                return;
            }
            account.assign(source);
        }
        context.pipeline().remove(this);
        whenRead.run();
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
        if (Sockets.endsInput(event)) {
            account.drop();
        }
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable failure) {
        if (failure instanceof IOException) {
            account.drop();
        } else {
            refuse("is missing or malformed");
        }
    }

    private void refuse(String flaw) {
        LOG.warn(() -> "A connection from " + account.peer()
                + " was closed, because that peer is in sluice.proxy-protocol-from and its PROXY protocol header "
                + flaw);
        account.drop();
    }
}
