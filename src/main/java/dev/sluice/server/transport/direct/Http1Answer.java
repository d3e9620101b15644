package dev.sluice.server.transport.direct;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.util.AsciiString;
import java.util.Arrays;
import java.util.stream.IntStream;

/** Collects the headers of an HTTP/1.1 answer, and encodes it whole. */
final class Http1Answer {
    private static final byte[][] STATUS_LINES = IntStream.range(0, 600)
            .mapToObj(status -> status < 100
                    ? new byte[0]
                    : ("HTTP/1.1 " + HttpResponseStatus.valueOf(status) + "\r\n").getBytes(ISO_8859_1))
            .toArray(byte[][]::new);
    private static final AsciiString NO_LENGTH = AsciiString.of("0");

    private byte[] headers = new byte[224];
    private int length;

    void header(CharSequence name, CharSequence value) {
        int needed = length + name.length() + value.length() + 6;
        if (needed > headers.length) {
            headers = Arrays.copyOf(headers, 2 * needed);
        }
        append(name, ':', ' ');
        append(value, '\r', '\n');
    }

    /** Sluice builds every {@link AsciiString} from text that it has escaped. Any other text is checked here. */
    private void append(CharSequence text, char first, char second) {
        if (text instanceof AsciiString ascii) {
            ascii.copy(0, headers, length, ascii.length());
            length += ascii.length();
        } else {
            for (int i = 0; i < text.length(); i++) {
                char c = text.charAt(i);
                headers[length++] = (byte) (c < ' ' || c > '~' ? '?' : c);
            }
        }
        headers[length++] = (byte) first;
        headers[length++] = (byte) second;
    }

    ByteBuf encode(int status, byte[] body, ByteBufAllocator allocator) {
        header(HttpHeaderNames.CONTENT_LENGTH, body.length == 0 ? NO_LENGTH : Integer.toString(body.length));
        append("", '\r', '\n');
        byte[] statusLine = STATUS_LINES[status];
        ByteBuf bytes = allocator
                .directBuffer(statusLine.length + length + body.length)
                .writeBytes(statusLine)
                .writeBytes(headers, 0, length);
        return body.length == 0 ? bytes : bytes.writeBytes(body);
    }
}
