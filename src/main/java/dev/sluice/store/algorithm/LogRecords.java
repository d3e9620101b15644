package dev.sluice.store.algorithm;

import dev.sluice.rules.limit.CounterSpec;
import java.nio.ByteBuffer;

/**
 * The stored form of a {@link SlidingLog}. It has the time from which it replaces an earlier record, the number of its
 * entries, and then two numbers for each entry: the time since the one before, and its cost.
 */
final class LogRecords {
    private LogRecords() {}

    static void write(SlidingLog log, StateWriter out, long fromMicros, long correctionMicros) {
        long origin = fromMicros == 0 ? 0 : fromMicros + correctionMicros;
        int start = log.firstAfter(fromMicros - 1);
        out.number(origin).number(log.last + 1L - start);
        for (int entry = start; entry <= log.last; entry++) {
            out.number(log.time(entry) - (entry == start ? origin - correctionMicros : log.time(entry - 1)))
                    .number(log.cost(entry));
        }
    }

    /** The earlier log, with the record's entries in place of its own from the record's time on. */
    static SlidingLog read(SlidingLog earlier, ByteBuffer in, CounterSpec spec, long nowMicros) {
        long micros = StateReader.micros(in);
        int count = StateReader.count(in);
        int kept = earlier.firstAfter(micros - 1);
        if (kept > earlier.last && kept > earlier.first) {
            // Appending spares a long log a copy for each of the many small additions that a file can hold.
            SlidingLog log = earlier;
            for (int i = 0; i < count; i++) {
                micros = Math.min(micros + StateReader.micros(in), nowMicros);
                log = log.add(log.firstAfter(nowMicros - spec.retentionMicros()), StateReader.use(in), micros);
            }
            return log;
        }
        LogBuilder log = new LogBuilder(kept - earlier.first + count);
        for (int entry = earlier.first; entry < kept; entry++) {
            log.add(earlier.time(entry), earlier.cost(entry));
        }
        for (int i = 0; i < count; i++) {
            micros = Math.min(micros + StateReader.micros(in), nowMicros);
            log.add(micros, StateReader.use(in));
        }
        return log.build();
    }
}
