package dev.sluice.server.transport;

import java.util.concurrent.TimeUnit;

/** The caps on what one peer can make Sluice hold. docs/reference/connections.md lists them for users. */
final class PeerLimits {
    static final long HEADERS_NANOS = TimeUnit.SECONDS.toNanos(10);
    static final long BODY_NANOS = TimeUnit.SECONDS.toNanos(30);
    static final long IDLE_NANOS = TimeUnit.MINUTES.toNanos(5);

    static final int MAX_LINE_BYTES = 16 * 1024;
    static final int MAX_HEADER_BYTES = 32 * 1024;
    static final int MAX_HEADERS = 200;
    static final int MAX_STREAMS = 256;

    /** Pipelined bytes that may wait unread. Reading a little ahead is how a hang-up is noticed. */
    static final int MAX_READ_AHEAD = 16 * 1024;

    /** What a parsed header holds on the heap besides its text. */
    static final int HEADER_OVERHEAD = 100;

    /** No route holds more of a body than this, so the rest of a longer one is not counted. */
    static final int MAX_BODY_HELD = 128 * 1024;

    private PeerLimits() {}
}
