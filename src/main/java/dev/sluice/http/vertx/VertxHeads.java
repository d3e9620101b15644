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
        return text == null ? null : Address.parse(text);
    }
}
