package dev.sluice.server.audit;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonFactoryBuilder;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.tasks.Worker;
import dev.sluice.support.text.Words;
import dev.sluice.support.time.Micros;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Predicate;

/**
 * A log of JSON lines, which wait in a queue of bounded memory. Any thread may add lines, and the log's own thread writes
 * them. A slow disk can therefore lose lines, but never delays a request.
 */
public abstract class JsonLog<L> implements AutoCloseable {
    private static final long WRITE_MICROS = 100 * Micros.MILLI;
    private static final int BATCH_BYTES = 64 * 1024;
    private static final int MAX_VALUE_LENGTH = 1_024;

    /** Escapes all non-ASCII characters, so that a logged name cannot send control sequences to a terminal. */
    private static final JsonFactory JSON = new JsonFactoryBuilder()
            .enable(JsonWriteFeature.ESCAPE_NON_ASCII)
            .rootValueSeparator("")
            .build();

    private final ThrottledLog failures = new ThrottledLog(getClass());
    private final ThrottledLog overflows = new ThrottledLog(getClass());
    private final Queue<L> oldestFirst = new ConcurrentLinkedQueue<>();
    private final AtomicLong bufferedBytes = new AtomicLong();
    private final LongAdder dropped = new LongAdder();
    private final String title;
    private final String eventsName;
    private final Worker thread;
    private final LogFile file;
    private final long maxBytes;
    private long reportedDrops;

    /** Warnings call the log {@code title} and its events {@code eventsName}, such as "access log" and "requests". */
    JsonLog(String title, String eventsName, LogFile file, long maxBytes) {
        this.title = title;
        this.eventsName = eventsName;
        this.thread = new Worker("sluice-" + title.replace(' ', '-'));
        this.file = file;
        this.maxBytes = maxBytes;
    }

    /** Returns the memory that a line holds while it waits. */
    abstract long bytes(L line);

    /** Writes the line, and returns how many events it stands for. */
    abstract long format(L line, JsonGenerator json) throws IOException;

    /** Starts the thread that writes the lines. */
    public void start() {
        thread.every(WRITE_MICROS, this::write);
    }

    /** Writes the lines that are due, which by default are all of them. Only one thread at a time may call it. */
    void write() {
        writeWhile(line -> true);
    }

    /** Truncates a value that is too long to log. */
    static String cut(String value) {
        return value.length() > MAX_VALUE_LENGTH ? value.substring(0, MAX_VALUE_LENGTH) + "…" : value;
    }

    /**
     * Returns whether the queue is below the fraction {@code part} of its capacity. If not, it counts one dropped
     * event.
     */
    boolean admitOrDrop(double part) {
        boolean hasRoom = (double) bufferedBytes.get() < part * (double) maxBytes;
        if (!hasRoom) {
            dropped.increment();
        }
        return hasRoom;
    }

    void enqueue(L line) {
        bufferedBytes.addAndGet(bytes(line));
        oldestFirst.add(line);
    }

    boolean isOverHalfFull() {
        return bufferedBytes.get() > maxBytes / 2;
    }

    /** Writes lines up to the first that is not due, and warns of any that were left out. */
    void writeWhile(Predicate<L> isDue) {
        while (nextIs(isDue)) {
            writeBatch(isDue);
        }
        long drops = dropped();
        if (drops > reportedDrops) {
            reportedDrops = drops;
            overflows.warn(() -> "The " + title + " has left out " + drops + " " + eventsName
                    + ", because it could not write them in time");
        }
    }

    private boolean nextIs(Predicate<L> isDue) {
        L next = oldestFirst.peek();
        return next != null && isDue.test(next);
    }

    private void writeBatch(Predicate<L> isDue) {
        ByteArrayOutputStream batch = new ByteArrayOutputStream(2 * BATCH_BYTES);
        long events = 0;
        try (JsonGenerator json = JSON.createGenerator(batch)) {
            do {
                L line = oldestFirst.remove();
                bufferedBytes.addAndGet(-bytes(line));
                events += format(line, json);
            } while (batch.size() < BATCH_BYTES && nextIs(isDue));
            json.flush();
            file.write(batch.toByteArray());
        } catch (IOException e) {
            dropped.add(events);
            failures.warn(() -> "The " + title + " cannot be written: " + Words.of(e));
        }
    }

    /** How many events were left out. */
    public long dropped() {
        return dropped.sum();
    }

    /** Writes every line that waits, and closes the file. It does neither if the log's thread is stuck in a write. */
    @Override
    public void close() throws IOException {
        if (thread.stop()) {
            writeWhile(line -> true);
            file.close();
        }
    }
}
