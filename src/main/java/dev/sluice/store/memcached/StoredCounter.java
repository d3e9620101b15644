package dev.sluice.store.memcached;

import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.store.algorithm.CounterState;
import dev.sluice.store.algorithm.LogEdits;
import dev.sluice.store.algorithm.SlidingLog;
import dev.sluice.store.algorithm.StateReader;
import dev.sluice.store.algorithm.StateWriter;
import dev.sluice.support.time.Micros;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The value of a counter's item. Format 1 holds, in order: the format number, the time of the latest write, the time
 * from which the counter is idle, the length of a list of eight-byte ids, that list, and the algorithm's state. Other
 * numbers are varints, with seven bits per byte, lowest first. The list has the write-back ids, followed by two values
 * for each open hold: its id, and its time tagged with {@link #HOLD_MARK}.
 *
 * @param backfills the ids of the latest write-backs, so that a repeat of one changes nothing
 * @param holds when each open hold was charged, by its id, oldest first
 */
record StoredCounter(
        long writtenMicros, long idleMicros, List<Long> backfills, Map<Long, Long> holds, CounterState state) {
    private static final int FORMAT = 1;

    /**
     * Tags a hold's time in the list of ids, using high bits that no time has. The result is negative, and ids never
     * are, except for write-back ids stored by version 0.2.0.
     */
    private static final long HOLD_MARK = 0x5a5L << 53;

    /** A log of this many entries takes about 70 KB, far below Memcached's limit for an item, and is quick to swap. */
    private static final int MAX_ENTRIES = 16_384;

    /** A write time further in the future than this is ignored, because the writer's clock must be wrong. */
    private static final long MAX_SKEW_MICROS = Micros.MINUTE;

    static StoredCounter absent(CounterSpec spec) {
        return new StoredCounter(0, 0, List.of(), Map.of(), CounterState.empty(spec.algorithm()));
    }

    static StoredCounter of(
            CounterState state, List<Long> backfills, Map<Long, Long> holds, CounterSpec spec, long nowMicros) {
        CounterState compact =
                state instanceof SlidingLog log ? LogEdits.compacted(log, spec, MAX_ENTRIES, nowMicros) : state;
        long heldUntil = nowMicros + (holds.isEmpty() ? 0 : spec.holdMicros());
        return new StoredCounter(nowMicros, Math.max(heldUntil, compact.idleMicros(spec)), backfills, holds, compact);
    }

    /** A counter's time never goes back, even if it was last written by a node whose clock is ahead of this one's. */
    static long time(long writtenMicros, long clockMicros) {
        return writtenMicros > clockMicros + MAX_SKEW_MICROS ? clockMicros : Math.max(writtenMicros, clockMicros);
    }

    /** Returns null for a value that is damaged, or has a newer format. */
    static @Nullable StoredCounter decode(byte[] bytes, CounterSpec spec, long clockMicros) {
        ByteBuffer in = ByteBuffer.wrap(bytes);
        try {
            StoredCounter counter = StateReader.number(in) == FORMAT ? read(in, spec, clockMicros) : null;
            return in.hasRemaining() ? null : counter;
        } catch (BufferUnderflowException | IllegalArgumentException damaged) {
            return null;
        }
    }

    private static StoredCounter read(ByteBuffer in, CounterSpec spec, long clockMicros) {
        long written = StateReader.micros(in);
        long idle = StateReader.number(in);
        List<Long> backfills = new ArrayList<>(0);
        Map<Long, Long> holds = new LinkedHashMap<>();
        for (long left = StateReader.number(in); left > 0; left--) {
            long id = in.getLong();
            long micros = id ^ HOLD_MARK;
            if (micros >= 0 && micros <= written && !backfills.isEmpty()) {
                holds.put(backfills.remove(backfills.size() - 1), micros);
            } else {
                backfills.add(id);
            }
        }
        CounterState state = CounterState.empty(spec.algorithm()).read(in, spec, time(written, clockMicros));
        return new StoredCounter(written, idle, backfills, holds, state);
    }

    byte[] encode() {
        StateWriter out = new StateWriter()
                .number(FORMAT)
                .number(writtenMicros)
                .number(idleMicros)
                .number(backfills.size() + 2L * holds.size());
        backfills.forEach(id -> out.room(Long.BYTES).putLong(id));
        holds.forEach((id, micros) -> out.room(2 * Long.BYTES).putLong(id).putLong(micros ^ HOLD_MARK));
        out.state(state, 0, 0);
        ByteBuffer buffer = out.room(0).flip();
        byte[] bytes = new byte[buffer.remaining()];
        buffer.get(bytes);
        return bytes;
    }
}
