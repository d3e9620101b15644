package dev.sluice.store.disk;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.support.io.PrivateFiles;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The folder in which one node keeps its state. It is private to its owner, and locked while the node runs. */
public final class StateDirectory implements AutoCloseable {
    private static final Pattern COUNTER_FILE = Pattern.compile("counters-(\\d{1,18})\\.log");

    private final Path path;
    private final FileChannel lock;

    /**
     * Creates the folder if need be, and locks it.
     *
     * @throws IOException if it cannot be written
     * @throws BadInputException if another node is using it
     */
    public StateDirectory(Path path) throws IOException {
        this.path = PrivateFiles.folder(path);
        this.lock = create(path.resolve("lock"));
        if (!Files.isWritable(path)) {
            lock.close();
            throw new AccessDeniedException(path.toString());
        } else if (!tryLock(lock)) {
            lock.close();
            throw new BadInputException(this + " is in use by another node");
        }
    }

    /** The JDK throws instead of returning null when this process already holds the lock. */
    private static boolean tryLock(FileChannel file) throws IOException {
        try {
            return file.tryLock() != null;
        } catch (OverlappingFileLockException held) {
            return false;
        }
    }

    static FileChannel create(Path file) throws IOException {
        return PrivateFiles.open(file, StandardOpenOption.WRITE);
    }

    /** The files of counters, by their numbers. A greater number is newer. */
    NavigableMap<Long, Path> counterFiles() throws IOException {
        NavigableMap<Long, Path> files = new TreeMap<>();
        try (Stream<Path> all = Files.list(path)) {
            all.forEach(file -> {
                Matcher name = COUNTER_FILE.matcher(file.getFileName().toString());
                if (name.matches()) {
                    files.put(Long.parseLong(name.group(1)), file);
                }
            });
        }
        return files;
    }

    Path counterFile(long number) {
        return path.resolve("counters-" + number + ".log");
    }

    /** The text of a small file, or null if there is none. */
    public @Nullable String read(String name) throws IOException {
        return Files.exists(path.resolve(name)) ? new String(Files.readAllBytes(path.resolve(name)), UTF_8) : null;
    }

    /** Replaces a small file, so that a crash leaves either the old text or the new. */
    public void write(String name, String text) throws IOException {
        Path draft = path.resolve(name + ".new");
        try (FileChannel file = create(draft)) {
            Channels.newOutputStream(file.truncate(0)).write(text.getBytes(UTF_8));
            file.force(false);
        }
        Files.move(draft, path.resolve(name), StandardCopyOption.ATOMIC_MOVE);
    }

    @Override
    public void close() throws IOException {
        lock.close();
    }

    @Override
    public String toString() {
        return Words.printable(path.toString());
    }
}
