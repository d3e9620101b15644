package dev.sluice.server.transport;

import java.util.concurrent.TimeUnit;

/** The caps on what one peer can make Sluice hold. docs/reference/connections.md lists them for users. */
public final class PeerLimits {
    public static final long HEADERS_NANOS = TimeUnit.SECONDS.toNanos(10);
    public static final long BODY_NANOS = TimeUnit.SECONDS.toNanos(30);
    public static final long IDLE_NANOS = TimeUnit.MINUTES.toNanos(5);

    public static final int MAX_LINE_BYTES = 16 * 1024;
    public static final int MAX_HEADER_BYTES = 32 * 1024;
    public static final int MAX_HEADERS = 200;
    public static final int MAX_STREAMS = 256;

    /** How many HTTP/2 streams a peer may reset in {@link #RESETS_SECONDS}, unless it is trusted. */
    public static final int MAX_RESETS = 400;

    public static final int RESETS_SECONDS = 10;

    /** How many pipelined bytes may be buffered undecoded. Reading a little ahead is needed to notice a disconnect. */
    public static final int MAX_READ_AHEAD = 16 * 1024;

    /** What a parsed header holds on the heap besides its text. */
    public static final int HEADER_OVERHEAD = 100;

    /** No route holds more of a body than this, so the rest of a longer one is not counted. */
    public static final int MAX_BODY_HELD = 128 * 1024;

    private PeerLimits() {}
}
