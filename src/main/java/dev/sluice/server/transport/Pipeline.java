package dev.sluice.server.transport;

import static java.util.Objects.requireNonNull;

import dev.sluice.rules.request.Address;
import dev.sluice.server.route.DirectRoutes;
import io.netty.bootstrap.ChannelInitializerExtension;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.ssl.SslHandler;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.vertx.core.http.HttpServerOptions;
import java.net.InetSocketAddress;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Adds Sluice's handlers to each accepted connection. Netty finds this class in {@code META-INF/services}. */
@RegisterForReflection
public final class Pipeline extends ChannelInitializerExtension {
    /** {@code options} is null for a port that does not speak HTTP. The proxy's ports have no {@code routes}. */
    private record Setup(
            Connections connections,
            @Nullable HttpServerOptions options,
            @Nullable DirectRoutes routes) {}

    private static final Map<Integer, Setup> PROXY_PORTS = new ConcurrentHashMap<>();

    /** Netty creates this class by itself, so the server hands its parts over here before it listens. */
    private static volatile @Nullable Setup setup;

    static void prepare(Connections connections, HttpServerOptions options, DirectRoutes routes) {
        setup = new Setup(connections, options, routes);
    }

    /** Bounds the connections of the HTTP proxy's port. Call it before the port opens. */
    public static void prepareHttpProxy(Connections connections, HttpServerOptions options) {
        ServerOptions.bound(options);
        PROXY_PORTS.put(options.getPort(), new Setup(connections, options, null));
    }

    /** The same for a port that forwards raw connections. */
    public static void prepareTcpProxy(Connections connections, int port) {
        PROXY_PORTS.put(port, new Setup(connections, null, null));
    }

    @Override
    public void postInitializeServerChildChannel(Channel channel) {
        Setup proxy =
                channel.localAddress() instanceof InetSocketAddress local ? PROXY_PORTS.get(local.getPort()) : null;
        Setup server = proxy == null ? requireNonNull(setup) : proxy;
        Address peer = channel.remoteAddress() instanceof InetSocketAddress socket
                ? Address.of(socket.getAddress())
                : new Address(0, 0);
        ConnectionGuard guard = new ConnectionGuard(channel, peer, server.connections(), System::nanoTime);
        HttpServerOptions options = server.options();
        if (options == null) {
            channel.pipeline().addFirst(guard);
            guard.becomeTunnel();
            return;
        }
        channel.pipeline().addFirst(guard, new LateFlush(), new ChannelInboundHandlerAdapter() {
            /** By the first bytes Vert.x has added TLS, if there is any, and the detector must come after that. */
            @Override
            public void channelRead(ChannelHandlerContext context, Object bytes) {
                ChannelHandlerContext tls = context.pipeline().context(SslHandler.class);
                context.pipeline()
                        .addAfter(
                                (tls == null ? context : tls).name(),
                                null,
                                new ProtocolDetector(guard, options, server.routes()));
                context.pipeline().remove(this);
                context.fireChannelRead(bytes);
            }
        });
    }
}
