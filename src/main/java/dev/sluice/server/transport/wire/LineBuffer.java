package dev.sluice.server.transport.wire;

import io.netty.buffer.ByteBuf;
import io.netty.handler.codec.http.HttpObjectDecoder;
import java.lang.reflect.Field;

/** The private buffer into which Netty's decoder copies each line. Netty would keep it at its peak size for as long as the connection lives. */
public final class LineBuffer {
    /** This holds the lines of most requests, so that those do not make the buffer grow and shrink each time. */
    private static final int KEPT_BYTES = 1_024;

    private final ByteBuf bytes;

    public LineBuffer(HttpObjectDecoder decoder) {
        try {
            Field field = HttpObjectDecoder.class.getDeclaredField("parserScratchBuffer");
            field.setAccessible(true);
            bytes = (ByteBuf) field.get(decoder);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("Netty's decoder has changed", e);
        }
    }

    /** Frees the room that a long line took. Netty keeps nothing in the buffer between calls of its decoder. */
    public void shrink() {
        if (bytes.capacity() > KEPT_BYTES) {
            bytes.clear().capacity(KEPT_BYTES);
        }
    }
}
