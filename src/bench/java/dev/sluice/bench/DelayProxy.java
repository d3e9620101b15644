package dev.sluice.bench;

import io.vertx.core.Vertx;
import io.vertx.core.net.NetSocket;

/** Forwards one loopback port to another, each way some milliseconds late: {@code from to millis}. */
public final class DelayProxy {
    private DelayProxy() {}

    public static void main(String[] args) {
        Vertx vertx = Vertx.vertx();
        var client = vertx.createNetClient();
        long millis = Long.parseLong(args[2]);
        vertx.createNetServer()
                .connectHandler(near -> {
                    near.pause();
                    client.connect(Integer.parseInt(args[1]), "127.0.0.1").onSuccess(far -> {
                        forward(vertx, near, far, millis);
                        forward(vertx, far, near, millis);
                        near.resume();
                    });
                })
                .listen(Integer.parseInt(args[0]), "127.0.0.1");
    }

    private static void forward(Vertx vertx, NetSocket from, NetSocket to, long millis) {
        from.handler(bytes -> vertx.setTimer(millis, id -> to.write(bytes)));
        from.closeHandler(closed -> to.close());
    }
}
