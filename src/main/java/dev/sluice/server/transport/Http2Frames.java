package dev.sluice.server.transport;

import io.netty.buffer.ByteBuf;

/** Tracks the frame boundaries in a peer's bytes, because Netty does not report partially received frames. */
public final class Http2Frames {
    private static final int PREFACE_BYTES = 24;
    private static final int HEADER_BYTES = 9;
    private static final int DATA = 0;
    private static final int HEADERS = 1;
    private static final int CONTINUATION = 9;
    private static final int END_HEADERS = 4;

    private final byte[] header = new byte[HEADER_BYTES];
    private int headerSeen = HEADER_BYTES;
    private int payloadLeft;
    private long unfinishedBytes;

    public Http2Frames(int bytesSeen) {
        // The preface is skipped as if it were a frame.
        payloadLeft = PREFACE_BYTES - bytesSeen;
        unfinishedBytes = bytesSeen;
        header[3] = -1;
    }

    /** Takes in more bytes without consuming them. Returns whether a frame, or a block of headers, began in them. */
    public boolean scan(ByteBuf bytes) {
        boolean began = false;
        for (int at = bytes.readerIndex(); at < bytes.writerIndex(); ) {
            began |= unfinishedBytes == 0;
            int step = headerSeen < HEADER_BYTES ? 1 : Math.min(payloadLeft, bytes.writerIndex() - at);
            if (headerSeen == HEADER_BYTES) {
                payloadLeft -= step;
            } else {
                header[headerSeen++] = bytes.getByte(at);
                payloadLeft = (header[0] & 255) << 16 | (header[1] & 255) << 8 | (header[2] & 255);
            }
            at += step;
            unfinishedBytes += step;
            if (headerSeen == HEADER_BYTES && payloadLeft == 0) {
                boolean continues =
                        (header[3] == HEADERS || header[3] == CONTINUATION) && (header[4] & END_HEADERS) == 0;
                unfinishedBytes = continues ? unfinishedBytes : 0;
                headerSeen = 0;
            }
        }
        return began;
    }

    /** The bytes of the frame, or the block of headers, that is not yet complete. */
    public long unfinishedBytes() {
        return unfinishedBytes;
    }

    /** Whether a header block, or any frame other than DATA, is partially received. */
    public boolean awaitsHeaders() {
        return unfinishedBytes > 0 && !(headerSeen == HEADER_BYTES && header[3] == DATA);
    }
}
