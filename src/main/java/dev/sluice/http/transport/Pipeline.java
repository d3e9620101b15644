package dev.sluice.http.transport;

import static java.util.Objects.requireNonNull;

import dev.sluice.request.Address;
import io.netty.bootstrap.ChannelInitializerExtension;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.ssl.SslHandler;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.vertx.core.http.HttpServerOptions;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/** Adds Sluice's handlers to each accepted connection. Netty finds this class in {@code META-INF/services}. */
@RegisterForReflection
public final class Pipeline extends ChannelInitializerExtension {
    private record Setup(Connections connections, HttpServerOptions options) {}

    /** Netty creates this class by itself, so the server hands its parts over here before it listens. */
    private static volatile @Nullable Setup setup;

    static void prepare(Connections connections, HttpServerOptions options) {
        setup = new Setup(connections, options);
    }

    @Override
    public void postInitializeServerChildChannel(Channel channel) {
        Setup server = requireNonNull(setup);
        Address peer = channel.remoteAddress() instanceof InetSocketAddress socket
                ? Address.of(socket.getAddress())
                : new Address(0, 0);
        ConnectionGuard guard = new ConnectionGuard(channel, peer, server.connections(), System::nanoTime);
        channel.pipeline().addFirst(guard, new LateFlush(), new ChannelInboundHandlerAdapter() {
            /** By the first bytes Vert.x has added TLS, if there is any, and the detector must come after that. */
            @Override
            public void channelRead(ChannelHandlerContext context, Object bytes) {
                ChannelHandlerContext tls = context.pipeline().context(SslHandler.class);
                context.pipeline()
                        .addAfter(
                                (tls == null ? context : tls).name(),
                                null,
                                new ProtocolDetector(guard, server.options()));
                context.pipeline().remove(this);
                context.fireChannelRead(bytes);
            }
        });
    }
}
