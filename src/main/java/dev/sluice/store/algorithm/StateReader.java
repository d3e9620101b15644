package dev.sluice.store.algorithm;

import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Limit;
import java.nio.ByteBuffer;

/** Reads what a {@link StateWriter} wrote. */
public final class StateReader {
    /** A time beyond this, about the year 4,000, is damage. */
    private static final long MAX_MICROS = 1L << 56;

    /** A thousand times the greatest limit. More use than this refuses no more, and sums of it could overflow. */
    private static final long MAX_USE = 1_000 * Limit.MAX_COUNT;

    private StateReader() {}

    /** Reads a state on top of an earlier one. The clock may have gone back since, so no time is taken as later than now. */
    public static CounterState state(ByteBuffer in, CounterState earlier, CounterSpec spec, long nowMicros) {
        return earlier.read(in, spec, nowMicros);
    }

    /** A number of items that follow. A damaged one must not decide the size of an array. */
    static int count(ByteBuffer in) {
        return (int) number(in, 0, in.remaining());
    }

    /** A time, or the time from one entry to the next. */
    public static long micros(ByteBuffer in) {
        return number(in, 0, MAX_MICROS);
    }

    static long use(ByteBuffer in) {
        return Math.min(number(in, 0, Long.MAX_VALUE), MAX_USE);
    }

    /** Throws {@link IllegalArgumentException} for a number outside these bounds. */
    static long number(ByteBuffer in, long least, long most) {
        long number = number(in);
        if (number < least || number > most) {
            throw new IllegalArgumentException("A stored number is out of range");
        }
        return number;
    }

    public static long number(ByteBuffer in) {
        long value = 0;
        for (int shift = 0; ; shift += 7) {
            byte next = in.get();
            value |= (long) (next & 127) << shift;
            if (next >= 0) {
                return value;
            }
        }
    }
}
