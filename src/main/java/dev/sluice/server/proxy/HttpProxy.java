package dev.sluice.server.proxy;

import dev.sluice.engine.Limiter;
import dev.sluice.http.LimitHeaders;
import dev.sluice.http.RequestReader;
import dev.sluice.rules.Attributes;
import dev.sluice.rules.request.Request;
import dev.sluice.server.audit.AccessLog;
import dev.sluice.server.proxy.backend.Pool;
import dev.sluice.server.proxy.backend.ProxyRoutes;
import dev.sluice.server.proxy.io.BodyRoom;
import dev.sluice.server.proxy.io.Sockets;
import dev.sluice.server.proxy.io.Tls;
import dev.sluice.server.transport.Account;
import dev.sluice.server.transport.PeerLimits;
import dev.sluice.support.tasks.FairQueue;
import dev.sluice.support.time.Clock;
import io.netty.channel.Channel;
import io.netty.channel.EventLoop;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The HTTP proxy, with everything that its connections share. */
public final class HttpProxy {
    /**
     * The proxy's settings.
     *
     * @param maxBodyBytes the longest body that is read for the rules
     *
     * @param usagePath the path, in its normal form, at which the proxy shows a client its own limits
     */
    public record Options(long maxBodyBytes, @Nullable String usagePath) {}

    /** The components that decide and record requests. Long bodies are queued on {@code parser} to be parsed. */
    public record Parts(
            Limiter limiter,
            RequestReader reader,
            LimitHeaders limitHeaders,
            Clock clock,
            FairQueue parser,
            BodyRoom bodiesForRules,
            BodyRoom bodiesOfWaiters,
            BackendFigures figures,
            @Nullable AccessLog accessLog) {}

    final Options options;
    final Parts parts;
    final Traffic traffic;
    final Tls tls;
    final Sockets sockets;

    /** The longest interval between deadline checks. Periodic checks spare each request a timer of its own. */
    final long tickNanos;

    private final Map<EventLoop, Pool> pools = new ConcurrentHashMap<>();
    final ProxyRoutes routes;

    /** Whether any route sets headers of its own, which may be secrets. */
    final boolean addsHeaders;

    public HttpProxy(Options options, Parts parts, ProxyRoutes routes, Sockets sockets, Tls tls, Traffic traffic) {
        this.options = options;
        this.parts = parts;
        this.routes = routes;
        this.addsHeaders =
                routes.all().stream().anyMatch(route -> !route.headers().isEmpty());
        this.sockets = sockets;
        this.tls = tls;
        this.traffic = traffic;
        this.tickNanos = Math.max(
                TimeUnit.MILLISECONDS.toNanos(100),
                routes.all().stream()
                        .mapToLong(route -> route.backends().timeout().toNanos())
                        .reduce(PeerLimits.HEADERS_NANOS, Math::min));
    }

    /**
     * Whether the request is for the usage path. A CORS preflight is not, and goes to the backend as on any other path.
     */
    boolean isUsagePath(Request request) {
        return options.usagePath() != null
                && options.usagePath().equals(request.path())
                && !"OPTIONS".equals(request.get(Request.METHOD));
    }

    Attributes attributes() {
        return parts.limiter().rules().attributes();
    }

    public void accept(Channel channel, Account account) {
        Pool pool = pools.computeIfAbsent(channel.eventLoop(), loop -> new Pool(loop, sockets, tls));
        channel.pipeline().addLast(new Opening(new Client(this, pool, channel, account)));
    }
}
