package dev.sluice.http.vertx;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.http.RequestHead;
import dev.sluice.rules.request.Address;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.net.HostAndPort;
import io.vertx.core.net.SocketAddress;
import org.jspecify.annotations.Nullable;

/** Reads the head of a request that came through Vert.x's server. */
public final class VertxHeads {
    private record Peer(String text, @Nullable Address address) {}

    /** Recent peers, parsed. Behind a gateway they are always the same few, and threads that race here do no harm. */
    private static final @Nullable Peer[] PEERS = new Peer[64];

    private VertxHeads() {}

    public static RequestHead of(HttpServerRequest http) {
        String target = requireNonNullElse(http.uri(), "/");
        if (!target.startsWith("/")) {
            target = requireNonNullElse(http.path(), "/") + (http.query() == null ? "" : "?" + http.query());
        }
        // HTTP/2 has no such header, but reading it spares HTTP/1 a parse that few rules need.
        String host = http.headers().get(HttpHeaders.HOST);
        HostAndPort authority = host == null ? http.authority() : null;
        return new RequestHead(
                http.method().name(),
                target,
                authority == null ? host : authority.host(),
                new VertxHeaders(http.headers()),
                peer(http));
    }

    private static @Nullable Address peer(HttpServerRequest http) {
        SocketAddress socket = http.connection().remoteAddress();
        String text = socket == null ? null : socket.hostAddress();
        if (text == null) {
            return null;
        }
        int place = text.hashCode() & (PEERS.length - 1);
        Peer known = PEERS[place];
        if (known == null || !known.text().equals(text)) {
            known = new Peer(text, Address.parse(text));
            PEERS[place] = known;
        }
        return known.address();
    }
}
