package dev.sluice.server.proxy.backend;

import dev.sluice.rules.request.Address;
import dev.sluice.server.proxy.io.Sockets;
import dev.sluice.server.proxy.io.Tls;
import io.netty.channel.Channel;
import io.netty.channel.EventLoop;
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
    private static final int CONNECT_MILLIS = 10_000;

    /** A shorter connect timeout, used when there are other backends to try. */
    private static final int CONNECT_MILLIS_WITH_A_CHOICE = 3_000;

    /** The idle connections. The most recently used is taken first, so that surplus ones time out and close. */
    private final Map<Backends.Target, Deque<BackendConnection>> idle = new HashMap<>();

    /** In a private pool, the oldest open connection. The client authenticated on it, so it is used first. */
    private @Nullable BackendConnection signedIn;

    private final EventLoop loop;
    private final Backends backends;
    private final Sockets sockets;
    private final Tls tls;

    /** The only client connection that these connections may serve, or null if they are shared. */
    private final @Nullable Channel owner;

    public Pool(EventLoop loop, Backends backends, Sockets sockets, Tls tls) {
        this(loop, backends, sockets, tls, null);
    }

    private Pool(EventLoop loop, Backends backends, Sockets sockets, Tls tls, @Nullable Channel owner) {
        this.owner = owner;
        this.loop = loop;
        this.backends = backends;
        this.sockets = sockets;
        this.tls = tls;
    }

    /** A new pool whose connections serve only this client connection, and last for as long as it does. */
    public Pool forOneClient(Channel client) {
        Pool own = new Pool(loop, backends, sockets, tls, client);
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
    public Backends.@Nullable Target ownersBackend() {
        return signedIn != null && signedIn.channel().isOpen() ? signedIn.target : null;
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
        if (!isShared() && (signedIn == null || !signedIn.channel().isOpen())) {
            signedIn = connection;
        }
        connection.lend(user, client);
        channel.config().setConnectTimeoutMillis(backends.size() > 1 ? CONNECT_MILLIS_WITH_A_CHOICE : CONNECT_MILLIS);
        // Connect in a separate task, because an immediate failure would reach the user before this method returns.
        loop.execute(() -> connection.connect(
                target.upstream.usesTls()
                        ? tls.toBackend(target.upstream.name(), target.upstream.port(), client)
                        : null));
        return connection;
    }

    void put(Backends.Target target, BackendConnection connection) {
        Deque<BackendConnection> own = idle.computeIfAbsent(target, any -> new ArrayDeque<>());
        if (isShared() || connection == signedIn) {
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

    public Backends backends() {
        return backends;
    }
}
