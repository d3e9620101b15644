package dev.sluice.rules.limit;

import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Base64;
import org.jspecify.annotations.Nullable;

/**
 * Tells one of a rule's counters from the others. It is the first 120 bits of the SHA-256 hash of the counter's
 * attribute values, so it has a fixed size and reveals no name. Stored counters depend on this exact hash.
 */
public class CounterKey implements Comparable<CounterKey> {
    private static final int BYTES = 15;

    /** The key of a rule's only counter under {@code per: global}. */
    public static final CounterKey GLOBAL = of("");

    private final long high;
    private final long low;

    public CounterKey(long high, long low) {
        this.high = high;
        this.low = low;
    }

    public static CounterKey of(String identity) {
        return KeyHasher.ofThisThread().hash(identity).key();
    }

    public final long high() {
        return high;
    }

    public final long low() {
        return low;
    }

    /** Reads what {@link #toString} wrote. Throws {@link BadInputException} for anything else. */
    public static CounterKey parse(String text) {
        if (!text.matches("[A-Za-z0-9_-]{20}")) {
            throw new BadInputException(Words.quote(text) + " is not the id of a counter");
        }
        ByteBuffer bytes = ByteBuffer.wrap(Arrays.copyOf(Base64.getUrlDecoder().decode(text), 16));
        return new CounterKey(bytes.getLong(), bytes.getLong());
    }

    /** A hash map needs this order to stay fast when someone searches for names whose keys collide in it. */
    @Override
    public int compareTo(CounterKey other) {
        return high != other.high ? Long.compare(high, other.high) : Long.compare(low, other.low);
    }

    @Override
    public final boolean equals(@Nullable Object other) {
        return other instanceof CounterKey key && high == key.high && low == key.low;
    }

    @Override
    public final int hashCode() {
        return (int) high;
    }

    /** Twenty characters of URL-safe Base64. */
    @Override
    public String toString() {
        byte[] bytes = ByteBuffer.allocate(16).putLong(high).putLong(low).array();
        return Base64.getUrlEncoder().encodeToString(Arrays.copyOf(bytes, BYTES));
    }
}
