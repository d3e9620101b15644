package dev.sluice.server.transport;

import dev.sluice.support.tasks.ThrottledLog;
import io.netty.channel.socket.DuplexChannel;
import io.vertx.core.http.HttpConnection;
import io.vertx.core.net.impl.ConnectionBase;

/** Ends the sending side of a connection and goes on reading, which Vert.x has no method for. */
public final class HalfClose {
    private static final ThrottledLog LOG = new ThrottledLog(HalfClose.class);

    private HalfClose() {}

    public static void of(HttpConnection connection) {
        DuplexChannel channel = (DuplexChannel) ((ConnectionBase) connection).channel();
        var unused = channel.shutdownOutput().addListener(done -> {
            if (!done.isSuccess() && channel.isActive()) {
                LOG.error("A connection could not be half-closed", done.cause());
            }
        });
    }
}
