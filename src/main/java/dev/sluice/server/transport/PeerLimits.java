package dev.sluice.server.transport;

import dev.sluice.server.transport.wire.HeaderChecks;
import io.netty.handler.codec.http.HttpDecoderConfig;
import java.util.Iterator;
import java.util.Map;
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

    /** The caps and the checks of the proxy's HTTP/1 decoders. */
    public static HttpDecoderConfig forDecoders() {
        return new HttpDecoderConfig()
                .setHeadersFactory(HeaderChecks.FACTORY)
                .setMaxInitialLineLength(MAX_LINE_BYTES)
                .setMaxHeaderSize(MAX_HEADER_BYTES)
                .setMaxChunkSize(Integer.MAX_VALUE);
    }

    /** The heap that these parsed headers take. */
    public static long bytesOf(Iterator<Map.Entry<CharSequence, CharSequence>> headers) {
        long bytes = 0;
        while (headers.hasNext()) {
            Map.Entry<CharSequence, CharSequence> header = headers.next();
            bytes += HEADER_OVERHEAD
                    + header.getKey().length()
                    + header.getValue().length();
        }
        return bytes;
    }
}
