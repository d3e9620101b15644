package dev.sluice.server.proxy;

import dev.sluice.server.proxy.backend.Pool;
import dev.sluice.server.proxy.head.RequestHeaders;
import dev.sluice.server.transport.Account;
import io.netty.channel.Channel;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import java.util.regex.Pattern;

/** One client's connection, as each of its requests sees it. Use it only on the connection's event loop. */
final class Client {
    /** Authentication schemes that authenticate the backend connection itself, not a single request. */
    private static final Pattern SIGNS_CONNECTION_IN = Pattern.compile("(?i)\\s*+(ntlm|negotiate|kerberos)");

    private final HttpProxy proxy;
    private final Channel connection;
    private final Account account;
    private final RequestHeaders.Peer peer;
    private Pool pool;

    /** {@code shared} has the connections to the backends that belong to this connection's event loop. */
    Client(HttpProxy proxy, Pool shared, Channel connection, Account account) {
        this.proxy = proxy;
        this.pool = shared;
        this.connection = connection;
        this.account = account;
        this.peer = new RequestHeaders.Peer(
                account.peer().toString(),
                proxy.parts.reader().proxies().contains(account.peer()),
                proxy.tls.servesClients());
    }

    /**
     * Returns the connection pool for a request. Once the client uses connection-based authentication, it gets a
     * private pool.
     */
    Pool poolFor(HttpHeaders headers) {
        if (pool.isShared()
                && headers.contains(HttpHeaderNames.AUTHORIZATION)
                && headers.getAll(HttpHeaderNames.AUTHORIZATION).stream()
                        .anyMatch(value -> SIGNS_CONNECTION_IN.matcher(value).lookingAt())) {
            pool = pool.forOneClient(connection);
        }
        return pool;
    }

    HttpProxy proxy() {
        return proxy;
    }

    Account account() {
        return account;
    }

    long nowNanos() {
        return account.nowNanos();
    }

    RequestHeaders.Peer peer() {
        return peer;
    }
}
