package dev.sluice.http.transport;

import io.netty.channel.EventLoop;
import io.netty.resolver.AddressResolverGroup;
import io.vertx.core.Vertx;
import io.vertx.core.impl.VertxInternal;

/** The parts of Netty beneath Vert.x, for a client that is written on Netty itself. */
public final class EventLoops {
    private EventLoops() {}

    public static EventLoop next(Vertx vertx) {
        return ((VertxInternal) vertx).getEventLoopGroup().next();
    }

    /** Netty's own default would block the event loop while it asks DNS. */
    public static AddressResolverGroup<?> resolver(Vertx vertx) {
        return ((VertxInternal) vertx).nettyAddressResolverGroup();
    }
}
