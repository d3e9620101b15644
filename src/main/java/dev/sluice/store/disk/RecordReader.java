package dev.sluice.store.disk;

import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/** Reads what a {@link RecordWriter} wrote, and skips over whatever is torn or damaged. */
final class RecordReader implements AutoCloseable {
    private static final int READ_BYTES = 256 * 1024;

    private final FileChannel file;
    private final CRC32C checksum = new CRC32C();
    private ByteBuffer buffer = ByteBuffer.allocate(READ_BYTES).flip();
    private long unreadBytes;
    private long damagedBytes;

    RecordReader(Path path) throws IOException {
        file = FileChannel.open(path);
        unreadBytes = file.size();
    }

    /** The content of the next sound record, which is valid until the next call. It is null at the end of the file. */
    @Nullable
    ByteBuffer next() throws IOException {
        while (fill(RecordWriter.FRAME_BYTES)) {
            int length = buffer.getInt(buffer.position() + 4);
            if (buffer.getInt(buffer.position()) == RecordWriter.MARKER
                    && length > 0
                    && fill((long) RecordWriter.FRAME_BYTES + length)) {
                int start = buffer.position() + RecordWriter.FRAME_BYTES;
                checksum.reset();
                checksum.update(buffer.array(), start, length);
                if ((int) checksum.getValue() == buffer.getInt(start - 4)) {
                    buffer.position(start + length);
                    return buffer.slice(start, length);
                }
            }
            buffer.get();
            damagedBytes++;
        }
        damagedBytes += buffer.remaining();
        buffer.position(buffer.limit());
        return null;
    }

    /**
     * Buffers this many bytes, and returns whether it could. A length over a quarter of the heap is rejected as
     * damaged, because no counter is that large.
     */
    private boolean fill(long bytes) throws IOException {
        if (buffer.remaining() >= bytes) {
            return true;
        } else if (bytes > buffer.remaining() + unreadBytes
                || bytes > Runtime.getRuntime().maxMemory() / 4) {
            return false;
        }
        buffer = bytes > buffer.capacity() ? ByteBuffer.allocate((int) bytes).put(buffer) : buffer.compact();
        while (buffer.position() < bytes) {
            int read = file.read(buffer.slice(buffer.position(), Math.min(buffer.remaining(), READ_BYTES)));
            if (read < 0) {
                throw new EOFException("the file shrank while it was read");
            }
            buffer.position(buffer.position() + read);
            unreadBytes -= read;
        }
        buffer.flip();
        return true;
    }

    long damagedBytes() {
        return damagedBytes;
    }

    @Override
    public void close() throws IOException {
        file.close();
    }
}
