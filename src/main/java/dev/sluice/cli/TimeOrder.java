package dev.sluice.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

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
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Sorts lines by time, ties by number, in bounded memory: sorted runs go to temporary files and are merged. */
final class TimeOrder implements AutoCloseable {
    private static final Comparator<LogLine> ORDER =
            Comparator.comparingLong(LogLine::timeMicros).thenComparingLong(LogLine::number);
    private static final int BUFFER_BYTES = 1 << 15;
    private static final int LINE_OVERHEAD_BYTES = 96;

    /** A sorted run, and the line that it has come to. */
    private record Head(LogLine line, Iterator<LogLine> rest) {}

    private final long maxBytes;
    private final List<FileChannel> files = new ArrayList<>();
    private final List<Iterator<LogLine>> runs = new ArrayList<>();
    private final List<LogLine> held = new ArrayList<>();
    private long heldBytes;

    TimeOrder(long maxBytes) {
        this.maxBytes = maxBytes;
    }

    void add(LogLine line) {
        held.add(line);
        heldBytes += LINE_OVERHEAD_BYTES + line.text().length();
        if (heldBytes > maxBytes) {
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
        for (LogLine line : held) {
            byte[] text = line.text().getBytes(UTF_8);
            out.writeLong(line.timeMicros());
            out.writeLong(line.number());
            out.writeInt(text.length);
            out.write(text);
        }
        out.flush();
        var in = new DataInputStream(new BufferedInputStream(Channels.newInputStream(file.position(0)), BUFFER_BYTES));
        runs.add(Stream.generate(() -> read(in)).limit(held.size()).iterator());
        held.clear();
        heldBytes = 0;
    }

    private static LogLine read(DataInputStream in) {
        try {
            return new LogLine(in.readLong(), in.readLong(), new String(in.readNBytes(in.readInt()), UTF_8));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Hands over every line that was added, in order. Works once. */
    void forEach(Consumer<LogLine> sink) {
        held.sort(ORDER);
        runs.add(held.iterator());
        PriorityQueue<Head> heads = new PriorityQueue<>(Comparator.comparing(Head::line, ORDER));
        runs.stream().filter(Iterator::hasNext).forEach(run -> heads.add(new Head(run.next(), run)));
        for (Head head; (head = heads.poll()) != null; ) {
            sink.accept(head.line());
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
