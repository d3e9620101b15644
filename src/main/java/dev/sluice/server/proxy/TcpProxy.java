package dev.sluice.server.proxy;

import dev.sluice.engine.Asking;
import dev.sluice.engine.Limiter;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.hold.Hold;
import dev.sluice.http.Requester;
import dev.sluice.rules.request.Address;
import dev.sluice.rules.request.Request;
import dev.sluice.server.proxy.backend.Backends;
import dev.sluice.server.proxy.io.Sockets;
import dev.sluice.server.proxy.io.Tunnel;
import dev.sluice.server.transport.Account;
import dev.sluice.support.tasks.Futures;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.text.Words;
import io.netty.channel.Channel;
import io.netty.channel.ChannelException;
import io.netty.channel.EventLoop;
import java.nio.channels.ClosedChannelException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** Proxies the connections of one TCP listener. The rules see each new connection as one request. */
public record TcpProxy(String name, Backends backends, Limiter limiter, Sockets sockets, Traffic traffic) {
    private static final ThrottledLog LOG = new ThrottledLog(TcpProxy.class);

    public void accept(Channel channel, Account account) {
        if (traffic.begin()) {
            new Connection(channel, account).decide();
        } else {
            account.drop();
        }
    }

    private final class Connection implements Requester {
        private final EventLoop loop;
        private final Address client;
        private final Tunnel tunnel;
        private final List<Backends.Target> unreachable = new ArrayList<>(0);
        private Runnable onHangUp = () -> {};

        Connection(Channel channel, Account account) {
            this.loop = channel.eventLoop();
            this.client = account.peer();
            this.tunnel = new Tunnel(channel, account, this::hangUp);
        }

        private void hangUp() {
            onHangUp.run();
        }

        void decide() {
            CompletableFuture<Decision> decision = Futures.start(
                    () -> limiter.decide(new Request().from(client).set(Request.LISTENER, name), Asking.IN_TURN));
            await(
                    decision,
                    failure -> {
                        if (!decision.isCancelled()) {
                            LOG.error("A connection could not be decided", failure);
                        }
                        refuse(null);
                    },
                    answer -> {
                        if (answer.allowed()) {
                            connect(limiter.holds().open(answer), "it has no address");
                        } else {
                            refuse(null);
                        }
                    });
        }

        private void refuse(@Nullable Hold hold) {
            tunnel.close();
            traffic.end(hold == null ? null : hold.cancel());
        }

        private void connect(Hold hold, String causeIfNoneIsLeft) {
            long began = sockets.nowNanos();
            Backends.Target target = backends.choose(unreachable, began);
            if (target == null) {
                LOG.warn(() -> "The listener " + Words.quote(name) + " cannot reach its backend: " + causeIfNoneIsLeft);
                refuse(hold);
                return;
            }
            unreachable.add(target);
            Channel backend;
            try {
                backend = sockets.register(loop);
            } catch (ChannelException noSocket) {
                connect(hold, String.valueOf(noSocket.getCause()));
                return;
            }
            Account account = sockets.adopt(backend, client);
            backend.config().setAutoRead(false).setConnectTimeoutMillis(backends.connectMillis());
            var unused = backend.connect(target.address()).addListener(connected -> {
                if (!connected.isSuccess()) {
                    if (connected.cause() instanceof ClosedChannelException) {
                        // Sluice closed the socket to stay within the connection caps, so do not blame the backend.
                        refuse(hold);
                        return;
                    }
                    account.drop();
                    target.onUnreachable(connected.cause(), began, account.nowNanos());
                    connect(hold, connected.cause().toString());
                    return;
                }
                target.onSuccess(began);
                if (tunnel.hasEnded()) {
                    account.drop();
                    traffic.end(hold.release());
                } else {
                    tunnel.join(backend, account, () -> traffic.end(hold.release()));
                }
            });
        }

        @Override
        public Executor loop() {
            return loop;
        }

        @Override
        public void onHangUp(Runnable action) {
            onHangUp = action;
        }
    }
}
