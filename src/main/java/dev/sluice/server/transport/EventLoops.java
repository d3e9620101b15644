package dev.sluice.server.transport;

import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.EventLoop;
import io.netty.util.concurrent.EventExecutor;
import io.vertx.core.MultiMap;
import io.vertx.core.Vertx;
import io.vertx.core.http.impl.headers.HeadersAdaptor;
import io.vertx.core.impl.VertxInternal;
import java.util.ArrayList;
import java.util.List;

/** Exposes the Netty event loops beneath Vert.x, for the watchdog and for code that uses Netty directly. */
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

    /** Creates a bootstrap for a listener that uses Netty directly. */
    public static ServerBootstrap listener(Vertx vertx) {
        VertxInternal internal = (VertxInternal) vertx;
        return new ServerBootstrap()
                .group(internal.getAcceptorEventLoopGroup(), internal.getEventLoopGroup())
                .channelFactory(internal.transport().serverChannelFactory(false))
                .childAttr(Pipeline.HAS_OWN_HANDLERS, true);
    }

    /** A new socket that is not yet connected, or registered with a loop. */
    public static Channel socket(Vertx vertx) {
        return ((VertxInternal) vertx).transport().channelFactory(false).newChannel();
    }

    /** Wraps Netty's headers as a Vert.x map, for code that is shared with the Vert.x server. */
    public static MultiMap view(io.netty.handler.codec.http.HttpHeaders headers) {
        return new HeadersAdaptor(headers);
    }
}
