package dev.sluice.server.proxy;

import io.vertx.core.Future;
import io.vertx.core.net.NetSocket;

/** Joins two sockets, with back-pressure in both directions. When either ends, so does the other. */
final class Tunnel {
    /** How long a tunnel stays open without traffic. */
    static final int IDLE_SECONDS = 3_600;

    private Tunnel() {}

    /** A peer that breaks its connection off ends the tunnel like any other, so the pipes' results are not needed. */
    static void join(NetSocket client, NetSocket backend, Runnable onEnd) {
        Future.join(client.pipeTo(backend), backend.pipeTo(client)).onComplete(ended -> onEnd.run());
    }
}
