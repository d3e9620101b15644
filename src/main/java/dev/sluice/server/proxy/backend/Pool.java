package dev.sluice.server.proxy.backend;

import static java.util.Objects.requireNonNull;

import dev.sluice.rules.request.Address;
import dev.sluice.server.proxy.io.Sockets;
import dev.sluice.server.proxy.io.Tls;
import io.netty.channel.Channel;
import io.netty.channel.EventLoop;
import io.netty.handler.ssl.SslHandler;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A pool of backend connections, either shared by one event loop's clients or private to one client. Use it only on
 * that event loop.
 */
public final class Pool {

    /** The idle connections. The most recently used is taken first, so that surplus ones time out and close. */
    private final Map<Backends.Target, Deque<BackendConnection>> idle = new HashMap<>();

    /** In a private pool, the oldest open connection of each route. The client authenticated on it, so it is used first. */
    private final Map<Backends, BackendConnection> signedIn = new HashMap<>();

    private final EventLoop loop;

    private final Sockets sockets;
    private final Tls tls;

    /** The only client connection that these connections may serve, or null if they are shared. */
    private final @Nullable Channel owner;

    public Pool(EventLoop loop, Sockets sockets, Tls tls) {
        this(loop, sockets, tls, null);
    }

    private Pool(EventLoop loop, Sockets sockets, Tls tls, @Nullable Channel owner) {
        this.owner = owner;
        this.loop = loop;

        this.sockets = sockets;
        this.tls = tls;
    }

    /** A new pool whose connections serve only this client connection, and last for as long as it does. */
    public Pool forOneClient(Channel client) {
        Pool own = new Pool(loop, sockets, tls, client);
        var unused = client.closeFuture()
                .addListener(closed -> own.idle.values().stream()
                        .flatMap(Deque::stream)
                        .toList()
                        .forEach(BackendConnection::close));
        return own;
    }

    public boolean isShared() {
        return owner == null;
    }

    /** Whether the pool's only client has gone, so that its connections have nobody left to serve. */
    boolean isOrphaned() {
        return owner != null && !owner.isOpen();
    }

    /** Returns the backend with which a private pool's client may have authenticated, or null. */
    public Backends.@Nullable Target ownersBackend(Backends among) {
        BackendConnection own = isShared() ? null : signedIn.get(among);
        return own != null && own.channel().isOpen() ? own.target : null;
    }

    /** Gives the user an idle connection, if there is one. */
    public @Nullable BackendConnection take(Backends.Target target, Address client, BackendConnection.User user) {
        Deque<BackendConnection> own = idle.get(target);
        for (BackendConnection connection; own != null && (connection = own.pollFirst()) != null; ) {
            if (connection.channel().isActive() && !connection.account().isDropped()) {
                connection.lend(user, client);
                return connection;
            }
        }
        return null;
    }

    /** Opens a new connection for the user, who is told later whether it succeeded. */
    public BackendConnection open(Backends.Target target, Address client, BackendConnection.User user) {
        Channel channel = sockets.register(loop);
        BackendConnection connection = new BackendConnection(channel, sockets.adopt(channel, client), target, this);
        if (!isShared() && ownersBackend(target.group()) == null) {
            signedIn.put(target.group(), connection);
        }
        connection.lend(user, client);
        channel.config().setConnectTimeoutMillis(target.group().connectMillis());
        // Connect in a separate task, because an immediate failure would reach the user before this method returns.
        loop.execute(() -> connection.connect(target.upstream.usesTls() ? tlsTo(target, client) : null));
        return connection;
    }

    private SslHandler tlsTo(Backends.Target target, Address client) {
        return tls.toBackend(
                requireNonNull(target.group().tls), target.upstream.name(), target.upstream.port(), client);
    }

    void put(Backends.Target target, BackendConnection connection) {
        Deque<BackendConnection> own = idle.computeIfAbsent(target, any -> new ArrayDeque<>());
        if (isShared() || connection == signedIn.get(target.group())) {
            own.addFirst(connection);
        } else {
            own.addLast(connection);
        }
    }

    void remove(Backends.Target target, BackendConnection connection) {
        idle.computeIfPresent(target, (same, own) -> {
            own.removeLastOccurrence(connection);
            return own.isEmpty() ? null : own;
        });
    }
}
