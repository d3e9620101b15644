package dev.sluice.store.disk;

import dev.sluice.store.algorithm.StateWriter;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.zip.CRC32C;

/**
 * Appends records to a file. A record is a marker, the length of its content, a CRC-32C of that content, and the content.
 * The marker lets a reader find the next record after a damaged one.
 */
class RecordWriter implements AutoCloseable {
    static final int MARKER = 0xf5534c43;
    static final int FRAME_BYTES = 12;

    private static final int BATCH_BYTES = 256 * 1024;

    private final FileChannel file;
    private final CRC32C checksum = new CRC32C();
    private StateWriter out = new StateWriter();
    private long size;
    private long syncedSize;
    private int start;

    RecordWriter(FileChannel file) {
        this.file = file;
    }

    /** Starts a record, whose content is then written to the result. */
    StateWriter begin() {
        ByteBuffer buffer = out.room(FRAME_BYTES);
        start = buffer.position();
        buffer.putInt(MARKER).putLong(0);
        return out;
    }

    void end() {
        ByteBuffer buffer = out.room(0);
        int length = buffer.position() - start - FRAME_BYTES;
        checksum.reset();
        checksum.update(buffer.slice(start + FRAME_BYTES, length));
        buffer.putInt(start + 4, length).putInt(start + 8, (int) checksum.getValue());
        if (buffer.position() >= BATCH_BYTES) {
            write();
        }
    }

    /** After a failure the records that were not written are dropped, and the next write takes their place. */
    private void write() {
        ByteBuffer buffer = out.room(0).flip();
        try {
            while (buffer.hasRemaining()) {
                // Write in pieces, because the JDK caches a direct buffer as large as the largest write.
                ByteBuffer piece = buffer.slice(buffer.position(), Math.min(buffer.remaining(), BATCH_BYTES));
                buffer.position(buffer.position() + file.write(piece, size + buffer.position()));
            }
            size += buffer.limit();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        } finally {
            out = buffer.clear().capacity() > 4 * BATCH_BYTES ? new StateWriter() : out;
        }
    }

    /** Returns once everything so far is on the disk. */
    void sync() {
        write();
        try {
            if (size != syncedSize) {
                file.truncate(size).force(false);
                syncedSize = size;
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    long size() {
        return size;
    }

    @Override
    public void close() throws IOException {
        file.close();
    }
}
