package dev.sluice.store.disk;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.rules.limit.Algorithm;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Sharing;
import dev.sluice.store.algorithm.StateReader;
import dev.sluice.store.algorithm.StateWriter;
import dev.sluice.store.memory.MemoryImage;
import dev.sluice.store.memory.SavedCounter;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import java.io.IOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One file of counters, in format 1. Each record starts with its kind:
 *
 * <pre>
 *   1 version   the format's number. It is the first record of every file, in every format.
 *   2 spec      its number in this file, algorithm, slice, flags (1 shadow, 2 movable), windows, and id in UTF-8
 *   3 counter   its spec's number, the 16 bytes of its key, and its state
 * </pre>
 *
 * A later record of a counter replaces an earlier one. A log's record replaces only the entries from some time on. Numbers
 * have seven bits to a byte, lowest first.
 */
final class CounterFile extends RecordWriter {
    static final int VERSION = 1;

    private static final int VERSION_RECORD = 1;
    private static final int SPEC_RECORD = 2;
    private static final int COUNTER_RECORD = 3;
    private static final int SHADOW = 1;
    private static final int MOVABLE = 2;

    /** An algorithm is stored as its index in this list, so the order must not change. */
    private static final List<Algorithm> ALGORITHMS =
            List.of(Algorithm.SLIDING_WINDOW, Algorithm.TOKEN_BUCKET, Algorithm.FIXED_WINDOW);

    private final IdentityHashMap<CounterSpec, Integer> numbers = new IdentityHashMap<>();
    private int lastNumber;

    CounterFile(FileChannel file) {
        super(file);
    }

    /** Call this first, and again after a failed write, which may have lost the records that others depend on. */
    void restart() {
        numbers.clear();
        begin().number(VERSION_RECORD).number(VERSION);
        end();
    }

    void append(SavedCounter counter, long correctionMicros) {
        int spec = numbers.computeIfAbsent(counter.spec(), this::appendSpec);
        StateWriter out = begin().number(COUNTER_RECORD).number(spec);
        out.room(16).putLong(counter.key().high()).putLong(counter.key().low());
        out.state(counter.state(), counter.fromMicros(), correctionMicros);
        end();
    }

    /** Writes the spec's record twice, because losing it would lose all of the rule's counters. */
    private int appendSpec(CounterSpec spec) {
        byte[] id = spec.id().getBytes(UTF_8);
        lastNumber++;
        for (int copy = 0; copy < 2; copy++) {
            StateWriter out = begin().number(SPEC_RECORD).number(lastNumber);
            out.number(ALGORITHMS.indexOf(spec.algorithm()))
                    .number(spec.sliceMicros())
                    .number((spec.shadow() ? SHADOW : 0) | (spec.movable() ? MOVABLE : 0))
                    .number(spec.windows().size());
            spec.windows().forEach(out::number);
            out.room(id.length).put(id);
            end();
        }
        return lastNumber;
    }

    /** What a file lost, and how many of its records found no room in memory. */
    record Losses(long damagedBytes, long withoutRoom) {}

    /** Throws {@link BadInputException} for a file of a newer format. */
    static Losses load(Path path, MemoryImage memory, long nowMicros) throws IOException {
        Map<Long, CounterSpec> specs = new HashMap<>();
        long unusableBytes = 0;
        long withoutRoom = 0;
        try (RecordReader records = new RecordReader(path)) {
            for (ByteBuffer record; (record = records.next()) != null; ) {
                long kind = StateReader.number(record);
                long number = StateReader.number(record);
                if (kind == VERSION_RECORD && number > VERSION) {
                    throw new BadInputException(Words.printable(path.toString()) + " has format " + number
                            + ", which needs a newer Sluice");
                } else if (kind == SPEC_RECORD) {
                    specs.put(number, readSpec(record));
                } else if (kind == COUNTER_RECORD) {
                    try {
                        withoutRoom += restore(record, specs.get(number), memory, nowMicros) ? 0 : 1;
                    } catch (BufferUnderflowException | IllegalArgumentException unusable) {
                        unusableBytes += record.limit();
                    }
                }
            }
            return new Losses(records.damagedBytes() + unusableBytes, withoutRoom);
        }
    }

    /** Returns whether there was room. Throws if the spec's record was lost, or if no counter can have this state. */
    private static boolean restore(ByteBuffer in, @Nullable CounterSpec spec, MemoryImage memory, long nowMicros) {
        if (spec == null) {
            throw new IllegalArgumentException("The record of the counter's spec was lost");
        }
        CounterKey key = new CounterKey(in.getLong(), in.getLong());
        return memory.restore(spec, key, earlier -> earlier.read(in, spec, nowMicros));
    }

    /** Reads a spec. Only the fields that determine expiry are stored, and the current rules supply the rest. */
    private static CounterSpec readSpec(ByteBuffer in) {
        Algorithm algorithm = ALGORITHMS.get((int) StateReader.number(in));
        long slice = StateReader.number(in);
        long flags = StateReader.number(in);
        List<Long> windows = Stream.generate(() -> StateReader.number(in))
                .limit(StateReader.number(in))
                .toList();
        return new CounterSpec(
                UTF_8.decode(in).toString(),
                algorithm,
                windows,
                Long.MAX_VALUE,
                (flags & SHADOW) != 0,
                Sharing.DEFAULT,
                slice,
                (flags & MOVABLE) != 0,
                CounterSpec.USUAL_MAX_HOLD);
    }
}
