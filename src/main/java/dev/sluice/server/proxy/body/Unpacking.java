package dev.sluice.server.proxy.body;

import dev.sluice.support.text.ProblemException;
import io.airlift.compress.MalformedInputException;
import io.airlift.compress.zstd.ZstdDecompressor;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import java.util.zip.GZIPInputStream;
import java.util.zip.InflaterInputStream;
import org.jspecify.annotations.Nullable;

/** Unpacks a compressed body, in no more memory than the longest body may take. */
final class Unpacking {
    private Unpacking() {}

    /** Returns null if the body unpacks to more than {@code maxBytes}. Throws {@link ProblemException} if it cannot be unpacked. */
    static byte @Nullable [] unpack(String encoding, byte[] body, int maxBytes) {
        try {
            return switch (encoding) {
                case "gzip", "x-gzip" -> read(new Gzip(body), maxBytes);
                case "deflate" -> read(new InflaterInputStream(new ByteArrayInputStream(body)), maxBytes);
                case "zstd" -> zstd(body, maxBytes);
                default ->
                    throw new ProblemException(415, "The body may be compressed only once, with gzip, deflate or zstd");
            };
        } catch (IOException
                | MalformedInputException
                | IllegalArgumentException
                | IllegalStateException
                | IndexOutOfBoundsException e) {
            throw new ProblemException(400, "The body is not valid " + encoding);
        }
    }

    private static byte @Nullable [] read(InputStream unpacked, int maxBytes) throws IOException {
        try (unpacked) {
            byte[] bytes = unpacked.readNBytes(maxBytes);
            return unpacked.read() < 0 ? bytes : null;
        }
    }

    /** This unpacks into arrays of growing size, because the library's stream would allocate as much as a frame's header asks for. */
    private static byte @Nullable [] zstd(byte[] body, int maxBytes) {
        for (long room = 16L * body.length + 1_024; ; room *= 8) {
            byte[] bytes = new byte[(int) Math.min(room, maxBytes)];
            try {
                return Arrays.copyOf(
                        bytes, new ZstdDecompressor().decompress(body, 0, body.length, bytes, 0, bytes.length));
            } catch (MalformedInputException e) {
                if (!String.valueOf(e.getMessage()).startsWith("Output buffer too small")) {
                    throw e;
                } else if (bytes.length == maxBytes) {
                    return null;
                }
            }
        }
    }

    /** Java 17 calls {@code read} recursively for each empty member, so a body of many would overflow the stack. */
    private static final class Gzip extends GZIPInputStream {
        private static final int MAX_DEPTH = 8;

        private int depth;

        Gzip(byte[] body) throws IOException {
            super(new ByteArrayInputStream(body));
        }

        @Override
        public int read(byte[] into, int offset, int length) throws IOException {
            if (++depth > MAX_DEPTH) {
                throw new IOException("too many empty members");
            }
            int count = super.read(into, offset, length);
            depth--;
            return count;
        }
    }
}
