package dev.sluice.bench;

import dev.sluice.Wire;
import java.io.UncheckedIOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/** Peers that misbehave at a node's own port and at its proxy, a few times a second. */
final class Mischief {
    private static final int KEPT_OPEN = 60;
    private static final List<String> OPENINGS = List.of(
            "",
            "GET /v1/forward-auth HTTP/1.1\r\nHost",
            "\0\1\2 not HTTP\r\n\r\n",
            "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\4\11\0\0\0\0\1",
            Wire.request("GET", "/none", "Cookie: " + "x".repeat(40_000)),
            Wire.request("POST", "/v1/check", "Content-Length: 9000") + "{",
            Wire.request("GET", "/v1/forward-auth", "X-Forwarded-Uri: /none").repeat(300));

    private final Deque<Wire> open = new ArrayDeque<>();

    /** Opens a connection, sends something bad and never reads. The oldest such connection is dropped. */
    void strike(int port) {
        try {
            open.add(new Wire(port));
            open.getLast().send(OPENINGS.get(ThreadLocalRandom.current().nextInt(OPENINGS.size())));
        } catch (UncheckedIOException refused) {
            // The node is restarting, or has already closed the connection.
        }
        if (open.size() > KEPT_OPEN) {
            open.removeFirst().close();
        }
    }
}
