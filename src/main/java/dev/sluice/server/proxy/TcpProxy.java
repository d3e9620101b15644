package dev.sluice.server.proxy;

import dev.sluice.engine.Limiter;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.hold.Hold;
import dev.sluice.http.VertxRequester;
import dev.sluice.rules.request.Address;
import dev.sluice.rules.request.Request;
import dev.sluice.server.transport.Connections;
import dev.sluice.server.transport.Pipeline;
import dev.sluice.support.tasks.Futures;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.text.Words;
import io.vertx.core.AbstractVerticle;
import io.vertx.core.Promise;
import io.vertx.core.net.NetClient;
import io.vertx.core.net.NetClientOptions;
import io.vertx.core.net.NetServerOptions;
import io.vertx.core.net.NetSocket;
import io.vertx.core.net.SocketAddress;
import java.util.concurrent.CompletableFuture;

/** One event loop's part of a TCP listener. Each new connection is a request. */
public final class TcpProxy extends AbstractVerticle {
    private static final ThrottledLog LOG = new ThrottledLog(TcpProxy.class);
    private static final int CONNECT_MILLIS = 10_000;

    /** One listener's settings. */
    public record Options(String name, SocketAddress listen, SocketAddress upstream) {}

    private final Options options;
    private final Limiter limiter;
    private final Connections connections;
    private final Traffic traffic;

    public TcpProxy(Options options, Limiter limiter, Connections connections, Traffic traffic) {
        this.options = options;
        this.limiter = limiter;
        this.connections = connections;
        this.traffic = traffic;
    }

    @Override
    public void start(Promise<Void> started) {
        Pipeline.prepareTcpProxy(connections, options.listen().port());
        NetClient backends = vertx.createNetClient(
                new NetClientOptions().setConnectTimeout(CONNECT_MILLIS).setIdleTimeout(Tunnel.IDLE_SECONDS));
        vertx.createNetServer(new NetServerOptions().setIdleTimeout(Tunnel.IDLE_SECONDS))
                .connectHandler(client -> decide(client, backends))
                .listen(options.listen())
                .<Void>mapEmpty()
                .onComplete(started);
    }

    private void decide(NetSocket client, NetClient backends) {
        if (!traffic.begin()) {
            client.close();
            return;
        }
        client.pause();
        CompletableFuture<Decision> decision = Futures.start(() -> limiter.decideOrWait(Request.builder()
                .from(Address.parse(client.remoteAddress().hostAddress()))
                .with(Request.LISTENER, options.name())
                .build()));
        client.exceptionHandler(broken -> client.close());
        new VertxRequester(action -> client.closeHandler(closed -> action.run()))
                .await(
                        decision,
                        failure -> {
                            if (!decision.isCancelled()) {
                                LOG.error("A connection could not be decided", failure);
                            }
                            refuse(client);
                        },
                        answer -> {
                            if (answer.allowed()) {
                                forward(client, backends, limiter.holds().open(answer));
                            } else {
                                refuse(client);
                            }
                        });
    }

    private void refuse(NetSocket client) {
        client.close();
        traffic.end();
    }

    private void forward(NetSocket client, NetClient backends, Hold hold) {
        backends.connect(options.upstream())
                .onSuccess(backend -> Tunnel.join(client, backend, () -> traffic.end(hold)))
                .onFailure(failure -> {
                    LOG.warn(() -> "The listener " + Words.quote(options.name()) + " cannot reach its backend: "
                            + failure.getMessage());
                    client.close();
                    traffic.end(hold);
                });
    }
}
