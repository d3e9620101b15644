package dev.sluice.server.transport;

import io.netty.channel.EventLoop;
import io.netty.resolver.AddressResolverGroup;
import io.netty.util.concurrent.EventExecutor;
import io.vertx.core.Vertx;
import io.vertx.core.impl.VertxInternal;
import java.util.ArrayList;
import java.util.List;

/** The event loops beneath Vert.x, for the watchdog and for a client that is written on Netty itself. */
public final class EventLoops {
    private EventLoops() {}

    public static EventLoop next(Vertx vertx) {
        return ((VertxInternal) vertx).getEventLoopGroup().next();
    }

    /** Every loop, including those that only accept connections. */
    public static List<EventExecutor> all(Vertx vertx) {
        List<EventExecutor> loops = new ArrayList<>();
        ((VertxInternal) vertx).getEventLoopGroup().forEach(loops::add);
        ((VertxInternal) vertx).getAcceptorEventLoopGroup().forEach(loops::add);
        return loops;
    }

    /** Netty's own default would block the event loop while it asks DNS. */
    public static AddressResolverGroup<?> resolver(Vertx vertx) {
        return ((VertxInternal) vertx).nettyAddressResolverGroup();
    }
}
