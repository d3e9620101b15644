package dev.sluice.server.cli.log;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * Sorts lines by time, and then by number, in bounded memory. Sorted runs go to temporary files and are merged. A line waits in its
 * packed form, which is small, costs the garbage collector little, and sorts by its bytes.
 */
public final class TimeOrder implements AutoCloseable {
    private static final Comparator<byte[]> ORDER = Arrays::compareUnsigned;
    private static final int BUFFER_BYTES = 1 << 15;

    /** An array's header and padding, and its place in a list. */
    private static final int LINE_OVERHEAD_BYTES = 32;

    /** The current line of a sorted run, and the rest of that run. */
    @SuppressWarnings("ArrayRecordComponent") // It is never compared for equality, and a copy would only cost time.
    private record Head(byte[] line, Iterator<byte[]> rest) {}

    private final long maxBytes;
    private final List<FileChannel> files = new ArrayList<>();
    private final List<Iterable<byte[]>> runs = new ArrayList<>();
    private final List<byte[]> held = new ArrayList<>();
    private long bufferedBytes;

    public TimeOrder(long maxBytes) {
        this.maxBytes = maxBytes;
    }

    public void add(LogLine line) {
        byte[] packed = PackedLines.pack(line);
        held.add(packed);
        bufferedBytes += LINE_OVERHEAD_BYTES + packed.length;
        if (bufferedBytes > maxBytes) {
            try {
                spill();
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }

    private void spill() throws IOException {
        FileChannel file = FileChannel.open(
                Files.createTempFile("sluice-replay", null),
                StandardOpenOption.READ,
                StandardOpenOption.WRITE,
                StandardOpenOption.DELETE_ON_CLOSE);
        files.add(file);
        held.sort(ORDER);
        var out = new DataOutputStream(new BufferedOutputStream(Channels.newOutputStream(file), BUFFER_BYTES));
        for (byte[] line : held) {
            out.writeInt(line.length);
            out.write(line);
        }
        out.flush();
        int lines = held.size();
        runs.add(() -> readBack(file, lines));
        held.clear();
        bufferedBytes = 0;
    }

    private static Iterator<byte[]> readBack(FileChannel file, int lines) {
        try {
            var in = new DataInputStream(
                    new BufferedInputStream(Channels.newInputStream(file.position(0)), BUFFER_BYTES));
            return Stream.generate(() -> read(in)).limit(lines).iterator();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static byte[] read(DataInputStream in) {
        try {
            byte[] line = new byte[in.readInt()];
            in.readFully(line);
            return line;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Passes every added line to the sink, in order.  */
    public void forEach(Consumer<LogLine> sink) {
        held.sort(ORDER);

        PriorityQueue<Head> heads = new PriorityQueue<>(Comparator.comparing(Head::line, ORDER));
        Stream.concat(runs.stream(), Stream.of(held))
                .map(Iterable::iterator)
                .filter(Iterator::hasNext)
                .forEach(run -> heads.add(new Head(run.next(), run)));
        for (Head head; (head = heads.poll()) != null; ) {
            sink.accept(PackedLines.unpack(head.line()));
            if (head.rest().hasNext()) {
                heads.add(new Head(head.rest().next(), head.rest()));
            }
        }
    }

    @Override
    public void close() {
        try {
            for (FileChannel file : files) {
                file.close();
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
