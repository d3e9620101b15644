package dev.sluice.server.transport;

import io.netty.handler.codec.http2.Http2ConnectionHandler;
import io.vertx.core.http.HttpConnection;
import java.lang.reflect.Field;
import java.util.logging.Level;
import java.util.logging.Logger;

/**
 * Keeps a peer's invalid HTTP/2 preface from being logged as an error. Vert.x gives a connection its exception handler
 * only after the peer's SETTINGS arrive, so this installs one earlier. Netty still reports the error to the peer and
 * closes the connection.
 */
final class Http2Opening {
    private static final Logger LOG = Logger.getLogger(Http2Opening.class.getName());
    private static final Field CONNECTION = connection();

    private Http2Opening() {}

    static void watch(Http2ConnectionHandler codec) {
        try {
            ((HttpConnection) CONNECTION.get(codec))
                    .exceptionHandler(failure -> LOG.log(Level.FINE, "A peer did not open HTTP/2 properly", failure));
        } catch (IllegalAccessException e) {
            throw new LinkageError("Vert.x's HTTP/2 handler has changed", e);
        }
    }

    private static Field connection() {
        try {
            Field field = Class.forName("io.vertx.core.http.impl.VertxHttp2ConnectionHandler")
                    .getDeclaredField("connection");
            field.setAccessible(true);
            return field;
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("Vert.x's HTTP/2 handler has changed", e);
        }
    }
}
