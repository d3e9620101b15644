package dev.sluice.server.transport.direct;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.sluice.server.transport.wire.HeaderLines;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.util.AsciiString;
import java.util.stream.IntStream;

/** Collects the headers of an HTTP/1.1 answer, and encodes it whole. */
final class Http1Answer {
    private static final byte[][] STATUS_LINES = IntStream.range(0, 600)
            .mapToObj(status -> status < 100
                    ? new byte[0]
                    : ("HTTP/1.1 " + HttpResponseStatus.valueOf(status) + "\r\n").getBytes(ISO_8859_1))
            .toArray(byte[][]::new);
    private static final AsciiString NO_LENGTH = AsciiString.of("0");

    private static final short BLANK_LINE = '\r' << 8 | '\n';

    private final HeaderLines headers = new HeaderLines();

    /**
     * Adds a header, replacing unprintable characters. An {@link AsciiString} is not checked, because Sluice builds
     * those only from escaped text.
     */
    void header(CharSequence name, CharSequence value) {
        headers.add(name, value instanceof AsciiString ? value : printable(value));
    }

    private static AsciiString printable(CharSequence text) {
        byte[] bytes = new byte[text.length()];
        for (int i = 0; i < bytes.length; i++) {
            char c = text.charAt(i);
            bytes[i] = (byte) (c < ' ' || c > '~' ? '?' : c);
        }
        return new AsciiString(bytes, false);
    }

    ByteBuf encode(int status, byte[] body, ByteBufAllocator allocator) {
        headers.add(HttpHeaderNames.CONTENT_LENGTH, body.length == 0 ? NO_LENGTH : Integer.toString(body.length));
        byte[] statusLine = STATUS_LINES[status];
        ByteBuf bytes = allocator.directBuffer(statusLine.length + headers.length() + Short.BYTES + body.length);
        headers.writeTo(bytes.writeBytes(statusLine)).writeShort(BLANK_LINE);
        return body.length == 0 ? bytes : bytes.writeBytes(body);
    }
}
