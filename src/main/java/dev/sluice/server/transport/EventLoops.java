package dev.sluice.server.transport;

import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.EventLoop;
import io.netty.resolver.AddressResolver;
import io.netty.resolver.AddressResolverGroup;
import io.netty.resolver.InetNameResolver;
import io.netty.util.concurrent.EventExecutor;
import io.netty.util.concurrent.Promise;
import io.vertx.core.Future;
import io.vertx.core.MultiMap;
import io.vertx.core.Vertx;
import io.vertx.core.http.impl.headers.HeadersAdaptor;
import io.vertx.core.impl.VertxInternal;
import java.net.InetAddress;
import java.net.InetSocketAddress;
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

    /** Looks names up on worker threads. Netty's default would block the event loop, and so would Vert.x's in a native image. */
    public static AddressResolverGroup<InetSocketAddress> resolver(Vertx vertx) {
        return new AddressResolverGroup<>() {
            @Override
            protected AddressResolver<InetSocketAddress> newResolver(EventExecutor loop) {
                return new WorkerResolver(loop, vertx).asAddressResolver();
            }
        };
    }

    private static final class WorkerResolver extends InetNameResolver {
        private final Vertx vertx;

        WorkerResolver(EventExecutor loop, Vertx vertx) {
            super(loop);
            this.vertx = vertx;
        }

        @Override
        protected void doResolve(String name, Promise<InetAddress> first) {
            lookUp(name).onSuccess(all -> first.trySuccess(all.get(0))).onFailure(first::tryFailure);
        }

        @Override
        protected void doResolveAll(String name, Promise<List<InetAddress>> all) {
            lookUp(name).onSuccess(all::trySuccess).onFailure(all::tryFailure);
        }

        private Future<List<InetAddress>> lookUp(String name) {
            return vertx.executeBlocking(() -> List.of(InetAddress.getAllByName(name)), false);
        }
    }
}
