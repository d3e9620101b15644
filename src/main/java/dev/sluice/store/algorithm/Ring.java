package dev.sluice.store.algorithm;

import dev.sluice.engine.decision.Charge;
import dev.sluice.rules.limit.Limit;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import org.jspecify.annotations.Nullable;

/**
 * A cursor on a ring buffer of timestamps that threads share. It presents the ring as a sliding log in which every
 * charge costs 1.
 *
 * <p>A charge overwrites the oldest timestamp, once it has expired, with one CAS. A steady client therefore causes no
 * allocation, which would cost more in garbage collection and cache misses than the decision itself. Each array element
 * (a "place") also has two flags: a lap bit, which flips on every lap and so marks where the ring ends, and a seal bit,
 * which forbids further changes.
 *
 * <p>The oldest place is always the next to change, so a result computed from the cursor is valid as long as that place
 * is unchanged. {@link #isCurrent}, {@link #seal} and both ways to write all check this. A cursor is reused by a single
 * thread, but one that has sealed its ring may be kept as an ordinary state.
 */
public final class Ring extends SlidingLog {
    private static final VarHandle PLACES = MethodHandles.arrayElementVarHandle(long[].class);
    private static final long SEALED = 1;
    private static final long LAP = 2;
    private static final int TIME_SHIFT = 2;

    /** The place of entry 0, which the next charge takes. */
    private int end;

    private long atEnd;

    @SuppressWarnings("UnusedVariable") // Storing what a prefetch has read keeps the compiler from dropping the read.
    private long prefetched;

    public Ring() {
        super(NONE, 0, -1, Long.MIN_VALUE);
    }

    /**
     * Copies a log that has just been charged into a new ring. Returns null if a ring cannot represent the log or the
     * copy is not worthwhile. It is worthwhile if the log is short or has just been copied anyway, but not for a single
     * entry, which needs no array.
     */
    public static long @Nullable [] of(SlidingLog log, CounterState before, Charge charge) {
        int size = log.last + 1 - log.first;
        boolean pays = size > 1 && (size <= 8 || ((SlidingLog) before).times != log.times);
        if (!pays || !log.isPlain() || log.time(log.first) <= 0 || charge.spec().sliceMicros() != 0) {
            return null;
        }
        long most = 0;
        for (Limit limit : charge.limits()) {
            most = Math.max(most, limit.count());
        }
        long[] places = new long[size <= most ? (int) Math.min(most, capacityFor(size)) : capacityFor(size)];
        for (int i = 0; i < size; i++) {
            places[i] = (log.time(log.first + i) << TIME_SHIFT) | LAP;
        }
        return places;
    }

    /**
     * Starts to load the places that a decision will probably need. They are rarely in the processor's cache, and plain
     * reads wait for memory together, where the ordered reads of {@link #read} would wait in turn.
     */
    public void prefetch(long[] places, int firstHint, int endHint) {
        if (firstHint < places.length && endHint < places.length) {
            prefetched = places[firstHint] ^ places[endHint];
        }
    }

    /** Points the cursor at a ring and finds its end, starting the search at a recent position of the end. */
    public void read(long[] places, int endHint) {
        times = places;
        first = 0;
        last = places.length - 1;
        end = endHint < places.length ? endHint : 0;
        while (true) {
            int before = (end == 0 ? places.length : end) - 1;
            long atBefore = (long) PLACES.getVolatile(places, before);
            atEnd = (long) PLACES.getVolatile(places, end);
            if ((((atBefore ^ atEnd) & LAP) == 0) != (end == 0)) {
                end = end == last ? 0 : end + 1;
            } else if ((long) PLACES.getVolatile(places, before) == atBefore) {
                newest = atBefore >> TIME_SHIFT;
                oldest = atEnd >> TIME_SHIFT;
                return;
            }
        }
    }

    /** Skips unused places and times up to the horizon. The hint is a recent position of the first live entry. */
    public void skipUpTo(long horizonMicros, int firstHint) {
        long horizon = Math.max(0, horizonMicros);
        int hinted = firstHint - end + (firstHint < end ? times.length : 0);
        first = search(hinted > 0 && hinted <= last && time(hinted - 1) <= horizon ? hinted : 0, horizon);
        oldest = time(first);
    }

    @Override
    long time(int entry) {
        return entry == last ? newest : times[place(entry)] >> TIME_SHIFT;
    }

    private int place(int entry) {
        int place = end + entry;
        return place < times.length ? place : place - times.length;
    }

    /** If the ring has room, the cursor itself moves on to show the new entry, which has yet to be written. */
    @Override
    SlidingLog add(int from, long cost, long nowMicros) {
        if (cost == 1 && from > 0 && (atEnd & SEALED) == 0 && suits(times, from, last)) {
            oldest = from > last ? nowMicros : time(from);
            first = from;
            last++;
            newest = nowMicros;
            return this;
        }
        return from > last
                ? super.add(from, cost, nowMicros)
                : copy(from, last, 0, capacityFor(last + 1 - from), cost != 1).append(0, cost, nowMicros);
    }

    /** Whether the ring is still as the cursor has read it. */
    public boolean isCurrent() {
        VarHandle.acquireFence();
        return ((long) PLACES.getVolatile(times, end) | SEALED) == (atEnd | SEALED);
    }

    /** Writes a time by CAS if the place still holds {@code found}, and returns whether it did. */
    public static boolean write(long[] places, int place, long found, long micros) {
        return PLACES.compareAndSet(places, place, found, (micros << TIME_SHIFT) | (~found & LAP));
    }

    /**
     * Returns the value that an expired place holds once a commit has {@linkplain #reserve reserved} it. The commit's
     * token is stored as a negative time, which reads as unused, so a failed commit has nothing to undo.
     */
    public static long reserved(long found, long token) {
        return (token << TIME_SHIFT) | Long.MIN_VALUE | (found & LAP);
    }

    /**
     * Reserves the place, so that every write based on an earlier read fails. Returns whether the place is reserved
     * under this token.
     */
    public static boolean reserve(long[] places, int place, long found, long token) {
        long reserved = reserved(found, token);
        long seen = (long) PLACES.compareAndExchange(places, place, found, reserved);
        return seen == found || seen == reserved;
    }

    /** Whether a commit had reserved the next place when the cursor read it. */
    public boolean isReserved() {
        return atEnd < 0;
    }

    /** The low bits of that commit's token. */
    public long token() {
        return atEnd >> TIME_SHIFT;
    }

    /** Stops the ring from changing. Returns false if it has changed since it was read. */
    public boolean seal() {
        long seen = (long) PLACES.compareAndExchange(times, end, atEnd, atEnd | SEALED);
        atEnd |= SEALED;
        return (seen | SEALED) == atEnd;
    }

    /** Returns an independent copy of the log. Times overwritten during the copy have expired, and are left out. */
    public SlidingLog detached() {
        long[] copied = new long[last + 1];
        int from = last;
        copied[from] = newest;
        for (long time; from > 0 && (time = time(from - 1)) > 0 && time <= copied[from]; ) {
            copied[--from] = time;
        }
        return new SlidingLog(copied, from, last, newest);
    }

    public long[] places() {
        return times;
    }

    public int endPlace() {
        return end;
    }

    public long atEnd() {
        return atEnd;
    }

    public int firstPlace() {
        return place(first);
    }

    @Override
    public long bytes() {
        return bytesOf(times);
    }
}
