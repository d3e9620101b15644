package dev.sluice.server.audit;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonFactoryBuilder;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.text.Words;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;

/**
 * A memory-bounded queue of log lines waiting to be written. Any thread may add lines, and one thread at a time writes
 * them. A slow disk can therefore lose lines, but never delays a request.
 */
final class LogQueue<L> {
    private static final int BATCH_BYTES = 64 * 1024;
    private static final int MAX_VALUE_LENGTH = 1_024;

    /** Escapes all non-ASCII characters, so that a logged name cannot send control sequences to a terminal. */
    private static final JsonFactory JSON = new JsonFactoryBuilder()
            .enable(JsonWriteFeature.ESCAPE_NON_ASCII)
            .rootValueSeparator("")
            .build();

    interface Format<L> {
        /** Writes the line, and returns how many events it stands for. */
        long write(L line, JsonGenerator json) throws IOException;
    }

    /**
     * The logger for warnings, and the words they use for the log and its events, such as "access log" and "requests".
     */
    record Names(Class<?> logger, String log, String events) {}

    private final ThrottledLog failures;
    private final ThrottledLog overflows;
    private final Queue<L> oldestFirst = new ConcurrentLinkedQueue<>();
    private final AtomicLong bufferedBytes = new AtomicLong();
    private final LongAdder dropped = new LongAdder();
    private final Names names;
    private final LogFile file;
    private final long maxBytes;
    private final ToLongFunction<L> bytes;
    private long reportedDrops;

    /** {@code bytes} gives the memory that a line holds while it waits. */
    LogQueue(Names names, LogFile file, long maxBytes, ToLongFunction<L> bytes) {
        this.failures = new ThrottledLog(names.logger());
        this.overflows = new ThrottledLog(names.logger());
        this.names = names;
        this.file = file;
        this.maxBytes = maxBytes;
        this.bytes = bytes;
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

    void add(L line) {
        bufferedBytes.addAndGet(bytes.applyAsLong(line));
        oldestFirst.add(line);
    }

    boolean isOverHalfFull() {
        return bufferedBytes.get() > maxBytes / 2;
    }

    /** Writes lines up to the first that is not due, and warns of any that were left out. */
    void writeWhile(Predicate<L> isDue, Format<L> format) {
        while (nextIs(isDue)) {
            writeBatch(isDue, format);
        }
        long drops = dropped();
        if (drops > reportedDrops) {
            reportedDrops = drops;
            overflows.warn(() -> "The " + names.log() + " has left out " + drops + " " + names.events()
                    + ", because it could not write them in time");
        }
    }

    private boolean nextIs(Predicate<L> isDue) {
        L next = oldestFirst.peek();
        return next != null && isDue.test(next);
    }

    private void writeBatch(Predicate<L> isDue, Format<L> format) {
        ByteArrayOutputStream batch = new ByteArrayOutputStream(2 * BATCH_BYTES);
        long events = 0;
        try (JsonGenerator json = JSON.createGenerator(batch)) {
            do {
                L line = oldestFirst.remove();
                bufferedBytes.addAndGet(-bytes.applyAsLong(line));
                events += format.write(line, json);
            } while (batch.size() < BATCH_BYTES && nextIs(isDue));
            json.flush();
            file.write(batch.toByteArray());
        } catch (IOException e) {
            dropped.add(events);
            failures.warn(() -> "The " + names.log() + " cannot be written: " + Words.of(e));
        }
    }

    /** How many events were left out. */
    long dropped() {
        return dropped.sum();
    }

    /** Writes every line that waits, and closes the file. */
    void close(Format<L> format) throws IOException {
        writeWhile(line -> true, format);
        file.close();
    }
}
