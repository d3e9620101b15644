package dev.sluice.server.transport;

import static java.util.Objects.requireNonNull;

import dev.sluice.rules.request.Address;
import dev.sluice.server.transport.route.DirectRoutes;
import io.netty.bootstrap.ChannelInitializerExtension;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.AttributeKey;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.vertx.core.http.HttpServerOptions;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/** Adds Sluice's handlers to each accepted connection. Netty finds this class in {@code META-INF/services}. */
@RegisterForReflection
public final class Pipeline extends ChannelInitializerExtension {
    /** Marks the connections of a listener that has its own handlers. */
    static final AttributeKey<Boolean> HAS_OWN_HANDLERS = AttributeKey.valueOf("sluice.own-handlers");

    private record Setup(Connections connections, HttpServerOptions options, DirectRoutes routes) {}

    /** Static because Netty instantiates this class itself. The server sets it before it starts listening. */
    private static volatile @Nullable Setup setup;

    static void prepare(Connections connections, HttpServerOptions options, DirectRoutes routes) {
        setup = new Setup(connections, options, routes);
    }

    @Override
    public void postInitializeServerChildChannel(Channel channel) {
        if (channel.hasAttr(HAS_OWN_HANDLERS)) {
            return;
        }
        Setup server = requireNonNull(setup);
        Address peer = channel.remoteAddress() instanceof InetSocketAddress socket
                ? Address.of(socket.getAddress())
                : new Address(0, 0);
        ConnectionBounds bounds = new ConnectionBounds(channel, peer, server.connections());

        channel.pipeline().addFirst(bounds, new LateFlush(), new ChannelInboundHandlerAdapter() {
            /** Adds the detector on the first read. It must follow any TLS handler, which Vert.x has added by then. */
            @Override
            public void channelRead(ChannelHandlerContext context, Object bytes) {
                ChannelHandlerContext tls = context.pipeline().context(SslHandler.class);
                context.pipeline()
                        .addAfter(
                                (tls == null ? context : tls).name(),
                                null,
                                new ProtocolDetector(bounds, server.options(), server.routes()));
                context.pipeline().remove(this);
                context.fireChannelRead(bytes);
            }
        });
    }
}
