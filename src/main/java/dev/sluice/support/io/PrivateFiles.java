package dev.sluice.support.io;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Set;

/** Creates files and folders that only their owner can read. */
public final class PrivateFiles {
    private PrivateFiles() {}

    /** Before Java 17.0.14, creating a folder fails if it is there as a symbolic link, as systemd's state directory is. */
    public static Path folder(Path path) throws IOException {
        return Files.isDirectory(path) ? path : Files.createDirectories(path, permissions(path, "rwx------"));
    }

    /** Opens a file to {@code WRITE} or {@code APPEND}, and creates it if need be. */
    public static FileChannel open(Path file, StandardOpenOption how) throws IOException {
        return FileChannel.open(file, Set.of(StandardOpenOption.CREATE, how), permissions(file, "rw-------"));
    }

    private static FileAttribute<?>[] permissions(Path path, String permissions) {
        return path.getFileSystem().supportedFileAttributeViews().contains("posix")
                ? new FileAttribute<?>[] {
                    PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString(permissions))
                }
                : new FileAttribute<?>[0];
    }
}
