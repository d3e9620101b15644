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

/** The connections to the backends that one event loop's clients share, or those of a single client. Use it only on that loop. */
public final class Pool {
    private static final int CONNECT_MILLIS = 10_000;

    /** With several backends, one that does not answer at all is given up sooner. */
    private static final int CONNECT_MILLIS_WITH_A_CHOICE = 3_000;

    /** The newest connection is used first, so that those which are not needed grow old and close. */
    private final Map<Backends.Target, Deque<BackendConnection>> idle = new HashMap<>();

    /** The oldest open connection of the pool's only client. Its sign-in was made there, so that one is used first. */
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

    /** The backend at which the pool's only client may be signed in, if there is one. */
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

    /** Gives the user a new connection, which tells it later whether it could be made. */
    public BackendConnection open(Backends.Target target, Address client, BackendConnection.User user) {
        Channel channel = sockets.register(loop);
        BackendConnection connection = new BackendConnection(channel, sockets.adopt(channel, client), target, this);
        if (!isShared() && (signedIn == null || !signedIn.channel().isOpen())) {
            signedIn = connection;
        }
        connection.lend(user, client);
        channel.config().setConnectTimeoutMillis(backends.size() > 1 ? CONNECT_MILLIS_WITH_A_CHOICE : CONNECT_MILLIS);
        // This is a task of its own, because a failure can come at once, before the user has its connection.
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
