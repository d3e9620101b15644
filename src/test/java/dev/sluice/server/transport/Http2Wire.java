package dev.sluice.server.transport;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Wire;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.Stream;

/** Builds HTTP/2 frames as text for a {@link Wire}, so that a test can send what no well-behaved client would. */
public final class Http2Wire {
    public static final int DATA = 0;
    public static final int HEADERS = 1;
    public static final int RST_STREAM = 3;
    public static final int SETTINGS = 4;
    public static final int GOAWAY = 7;
    public static final int END_STREAM = 1;
    public static final int END_HEADERS = 4;

    public record Frame(int type, int flags, int stream, String payload) {}

    private Http2Wire() {}

    /** The preface, and settings that give the server this much room for each answer. */
    public static String preface(int window) {
        return "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(SETTINGS, 0, 0, "\0\4" + int32(window));
    }

    public static String frame(int type, int flags, int stream, String payload) {
        return int32(payload.length()).substring(1) + (char) type + (char) flags + int32(stream) + payload;
    }

    public static String int32(int value) {
        return new String(ByteBuffer.allocate(4).putInt(value).array(), ISO_8859_1);
    }

    /** A request's head, in as many frames as it needs. Names and values take turns in {@code headers}. */
    public static String head(int stream, boolean last, String method, String path, String... headers) {
        StringBuilder block = new StringBuilder();
        List<String> all = Stream.concat(
                        Stream.of(":method", method, ":scheme", "http", ":path", path, ":authority", "localhost"),
                        Stream.of(headers))
                .toList();
        for (int i = 0; i < all.size(); i += 2) {
            block.append('\0').append(literal(all.get(i))).append(literal(all.get(i + 1)));
        }
        StringBuilder frames = new StringBuilder();
        for (int at = 0; at < block.length(); at += 16_384) {
            int end = Math.min(at + 16_384, block.length());
            int flags = (at == 0 && last ? END_STREAM : 0) | (end == block.length() ? END_HEADERS : 0);
            frames.append(frame(at == 0 ? HEADERS : 9, flags, stream, block.substring(at, end)));
        }
        return frames.toString();
    }

    private static String literal(String text) {
        int rest = text.length() - 127;
        StringBuilder length = new StringBuilder().append((char) Math.min(text.length(), 127));
        for (; rest >= 128; rest >>= 7) {
            length.append((char) ((rest & 127) | 128));
        }
        return (rest >= 0 ? length.append((char) rest) : length) + text;
    }

    public static Frame read(Wire wire) {
        ByteBuffer header = ByteBuffer.wrap(wire.bytes(9));
        int lengthAndType = header.getInt();
        return new Frame(
                lengthAndType & 255,
                header.get(),
                header.getInt(),
                new String(wire.bytes(lengthAndType >>> 8), ISO_8859_1));
    }

    /** Reads up to the first frame of this type on this stream. A GOAWAY on the way fails the test. */
    public static Frame await(Wire wire, int type, int stream) {
        while (true) {
            Frame frame = read(wire);
            assertThat(frame.type()).as("GOAWAY").isNotEqualTo(GOAWAY);
            if (frame.type() == type && frame.stream() == stream) {
                return frame;
            }
        }
    }
}
