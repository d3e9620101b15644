package dev.sluice.store.algorithm;

import dev.sluice.rules.limit.Limit;
import java.nio.ByteBuffer;

/** Reads what a {@link StateWriter} wrote. */
public final class StateReader {
    /** A time beyond this, about the year 4000, means that the data is damaged. */
    private static final long MAX_MICROS = 1L << 56;

    /** The cap on stored usage. A larger value would refuse no more requests, and sums of it could overflow. */
    private static final long MAX_USE = 1_000 * Limit.MAX_COUNT;

    private StateReader() {}

    /** Reads an item count. It is bounded by the bytes left, so that damaged data cannot cause a huge allocation. */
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
