package dev.sluice.server.audit;

import dev.sluice.support.io.PrivateFiles;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The file of a log, or standard output. A file that has been rotated away is created again. */
final class LogFile {
    private final @Nullable Path path;
    private @Nullable FileChannel file;
    private @Nullable Object opened;

    /**
     * Opens the file, and throws if it cannot be written. A named pipe is opened on the first write instead, because
     * opening it blocks until it has a reader.
     */
    LogFile(String name) throws IOException {
        path = name.equals("-") ? null : Path.of(name);
        if (path != null && (!Files.exists(path) || !attributes(path).isOther())) {
            open(path);
        }
    }

    private static BasicFileAttributes attributes(Path path) throws IOException {
        return Files.readAttributes(path, BasicFileAttributes.class);
    }

    private FileChannel open(Path place) throws IOException {
        close();
        FileChannel fresh = PrivateFiles.open(place, StandardOpenOption.APPEND);
        file = fresh;
        opened = attributes(place).fileKey();
        return fresh;
    }

    /** Appends whole lines. */
    void write(byte[] lines) throws IOException {
        if (path == null) {
            System.out.write(lines);
            if (System.out.checkError()) {
                throw new IOException("standard output is closed");
            }
            return;
        }
        FileChannel out = file != null
                        && Files.exists(path)
                        && Objects.equals(opened, attributes(path).fileKey())
                ? file
                : open(path);
        long size = out.size();
        try {
            Channels.newOutputStream(out).write(lines);
        } catch (IOException e) {
            // A full disk can leave a partial line, which would be invalid JSON, so undo the write.
            if (out.size() > size) {
                out.truncate(size);
            }
            throw e;
        }
    }

    void close() throws IOException {
        if (file != null) {
            file.close();
            file = null;
        }
    }
}
