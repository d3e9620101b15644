package dev.sluice.server.transport.wire;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.netty.buffer.ByteBuf;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.util.AsciiString;
import java.util.Arrays;
import java.util.Iterator;
import java.util.Map;

/**
 * Collects the header lines of an HTTP/1 message, so that they are copied to a buffer at once. Netty's encoders write
 * strings one character at a time, which takes a seventh of the time of a proxied browser request. Each character is
 * written as one byte, and the caller must have checked that none is a line break.
 */
public final class HeaderLines {
    private byte[] bytes = new byte[256];
    private int length;

    /** Writes headers that Netty has validated. */
    public static void write(HttpHeaders headers, ByteBuf out) {
        HeaderLines lines = new HeaderLines();
        for (Iterator<Map.Entry<CharSequence, CharSequence>> all = headers.iteratorCharSequence(); all.hasNext(); ) {
            Map.Entry<CharSequence, CharSequence> header = all.next();
            lines.add(header.getKey(), header.getValue());
        }
        lines.writeTo(out);
    }

    public void add(CharSequence name, CharSequence value) {
        append(name, ':', ' ');
        append(value, '\r', '\n');
    }

    private void append(CharSequence text, char first, char second) {
        AsciiString ascii = text instanceof AsciiString ready
                ? ready
                : new AsciiString(text.toString().getBytes(ISO_8859_1), false);
        int end = length + ascii.length();
        if (end + 2 > bytes.length) {
            bytes = Arrays.copyOf(bytes, 2 * end);
        }
        ascii.copy(0, bytes, length, ascii.length());
        bytes[end] = (byte) first;
        bytes[end + 1] = (byte) second;
        length = end + 2;
    }

    public int length() {
        return length;
    }

    public ByteBuf writeTo(ByteBuf out) {
        return out.writeBytes(bytes, 0, length);
    }
}
