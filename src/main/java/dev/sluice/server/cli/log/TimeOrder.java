package dev.sluice.server.cli.log;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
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
public final class TimeOrder implements AutoCloseable {
    private static final Comparator<LogLine> ORDER =
            Comparator.comparingLong(LogLine::timeMicros).thenComparingLong(LogLine::number);
    private static final int BUFFER_BYTES = 1 << 15;
    private static final int LINE_OVERHEAD_BYTES = 128;

    /** Half of the fields are names, which most lines share. */
    private static final int FIELD_OVERHEAD_BYTES = 24;

    /** A sorted run, and the line that it has come to. */
    private record Head(LogLine line, Iterator<LogLine> rest) {}

    private final long maxBytes;
    private final List<FileChannel> files = new ArrayList<>();
    private final List<Iterator<LogLine>> runs = new ArrayList<>();
    private final List<LogLine> held = new ArrayList<>();
    private long heldBytes;

    public TimeOrder(long maxBytes) {
        this.maxBytes = maxBytes;
    }

    public void add(LogLine line) {
        held.add(line);
        heldBytes += LINE_OVERHEAD_BYTES;
        for (String field : line.fields()) {
            heldBytes += FIELD_OVERHEAD_BYTES + field.length();
        }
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
            write(out, line);
        }
        out.flush();
        var in = new DataInputStream(new BufferedInputStream(Channels.newInputStream(file.position(0)), BUFFER_BYTES));
        runs.add(Stream.generate(() -> read(in)).limit(held.size()).iterator());
        held.clear();
        heldBytes = 0;
    }

    /** A line goes to the stream in one piece, because each call to a buffered stream takes its lock. */
    private static void write(DataOutputStream out, LogLine line) throws IOException {
        byte[][] fields = new byte[line.fields().size()][];
        int size = 2 * Long.BYTES + 1;
        for (int i = 0; i < fields.length; i++) {
            fields[i] = line.fields().get(i).getBytes(UTF_8);
            size += Integer.BYTES + fields[i].length;
        }
        ByteBuffer record = ByteBuffer.allocate(Integer.BYTES + size).putInt(size);
        record.putLong(line.timeMicros())
                .put((byte) (line.wholeSecond() ? 1 : 0))
                .putLong(line.number());
        for (byte[] field : fields) {
            record.putInt(field.length).put(field);
        }
        out.write(record.array());
    }

    private static LogLine read(DataInputStream in) {
        try {
            byte[] bytes = new byte[in.readInt()];
            in.readFully(bytes);
            ByteBuffer record = ByteBuffer.wrap(bytes);
            LogLine line = new LogLine(record.getLong(), record.get() == 1, record.getLong(), new ArrayList<>());
            while (record.hasRemaining()) {
                int length = record.getInt();
                line.fields().add(new String(bytes, record.position(), length, UTF_8));
                record.position(record.position() + length);
            }
            return line;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Hands over every line that was added, in order. Works once. */
    public void forEach(Consumer<LogLine> sink) {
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
