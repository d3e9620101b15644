package dev.sluice.store.algorithm;

import dev.sluice.engine.decision.Charge;
import dev.sluice.rules.limit.Limit;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import org.jspecify.annotations.Nullable;

/**
 * A sliding log as it stood at one moment in a ring of times that threads share. All of its charges cost 1.
 *
 * <p>A charge replaces the ring's oldest time, once that has expired, by one CAS. So a steady client needs no new memory, which
 * would cost the garbage collector and the processor's caches more than the decision itself. Beside its time, each place
 * has a bit that flips on every lap, which shows where the ring ends, and a seal, which ends all changes.
 *
 * <p>That oldest place is always the next to change. So whatever was computed from this view is true if the place is still
 * as it was, which {@link #isCurrent}, {@link #append} and {@link #seal} all check. A view of a sealed ring is an ordinary state.
 */
public final class Ring extends SlidingLog {
    private static final VarHandle PLACES = MethodHandles.arrayElementVarHandle(long[].class);
    private static final long SEALED = 1;
    private static final long LAP = 2;
    private static final int TIME_SHIFT = 2;

    /** The place of entry 0, which the next charge takes, and what that place held. */
    private final int end;

    private final long atEnd;

    private Ring(long[] places, int end, long atEnd, int first, int last, long newest, long oldest) {
        super(places, first, last, newest, oldest);
        this.end = end;
        this.atEnd = atEnd;
    }

    /**
     * A new ring with the times of a log that has just been charged, or null if the log does not suit that form or the copy would not pay. It
     * pays if the log is short, or has just been copied anyway. A single entry needs no array.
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

    /** Reads the ring, and looks for its end from a place that was the end lately. */
    public static Ring read(long[] places, int endHint) {
        int end = endHint < places.length ? endHint : 0;
        while (true) {
            int before = (end == 0 ? places.length : end) - 1;
            long newest = (long) PLACES.getVolatile(places, before);
            long atEnd = (long) PLACES.getVolatile(places, end);
            if ((((newest ^ atEnd) & LAP) == 0) != (end == 0)) {
                end = end + 1 == places.length ? 0 : end + 1;
            } else if ((long) PLACES.getVolatile(places, before) == newest) {
                return new Ring(places, end, atEnd, 0, places.length - 1, newest >> TIME_SHIFT, atEnd >> TIME_SHIFT);
            }
        }
    }

    /** The view without its unused places and the times up to the horizon. The hint is a place where the live times began lately. */
    public Ring after(long horizonMicros, int firstHint) {
        long horizon = Math.max(0, horizonMicros);
        int hinted = firstHint - end + (firstHint < end ? times.length : 0);
        int from = search(hinted > 0 && hinted <= last && time(hinted - 1) <= horizon ? hinted : 0, horizon);
        return from == first ? this : new Ring(times, end, atEnd, from, last, newest, time(from));
    }

    /** The oldest entry after the instant, from {@code low} on, or else the newest. It gallops from the old end. */
    private int search(int low, long micros) {
        int high = low;
        for (int step = 1; high < last && time(high) <= micros; step *= 2) {
            low = high + 1;
            high = (int) Math.min((long) high + step, last);
        }
        while (low < high) {
            int middle = (low + high) >>> 1;
            if (time(middle) <= micros) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        return low;
    }

    @Override
    int firstAfter(long micros) {
        return newest <= micros ? last + 1 : oldest > micros ? first : search(first, micros);
    }

    @Override
    long time(int entry) {
        return entry == last ? newest : times[place(entry)] >> TIME_SHIFT;
    }

    private int place(int entry) {
        int place = end + entry;
        return place < times.length ? place : place - times.length;
    }

    @Override
    SlidingLog add(int from, long cost, long nowMicros) {
        if (cost == 1 && from > 0 && (atEnd & SEALED) == 0 && suits(times, from, last)) {
            return new Ring(times, end, atEnd, from, last + 1, nowMicros, from > last ? nowMicros : time(from));
        }
        return from > last
                ? super.add(from, cost, nowMicros)
                : copy(from, last, 0, capacityFor(last + 1 - from), cost != 1).append(0, cost, nowMicros);
    }

    /** Whether the ring is still as this view has it. */
    public boolean isCurrent() {
        VarHandle.acquireFence();
        return ((long) PLACES.getVolatile(times, end) | SEALED) == (atEnd | SEALED);
    }

    /** Writes the time that was added to this view into the ring, unless another thread came first. */
    public boolean append() {
        return PLACES.compareAndSet(times, end, atEnd, (newest << TIME_SHIFT) | (~atEnd & LAP));
    }

    /** Stops the ring from changing. Returns its final view, or null if it has changed since this one. */
    public @Nullable Ring seal() {
        long found = (long) PLACES.compareAndExchange(times, end, atEnd, atEnd | SEALED);
        return (found | SEALED) == (atEnd | SEALED)
                ? new Ring(times, end, atEnd | SEALED, first, last, newest, oldest)
                : null;
    }

    /** A log of its own. Times that are replaced during the copy have expired, and are left out. */
    public SlidingLog detached() {
        long[] copied = new long[last + 1];
        int from = last;
        copied[from] = newest;
        for (long time; from > 0 && (time = time(from - 1)) > 0 && time <= copied[from]; ) {
            copied[--from] = time;
        }
        return new SlidingLog(copied, from, last, newest);
    }

    /** The place after the newest time. */
    public int endPlace() {
        return place(last + 1 - times.length);
    }

    public int firstPlace() {
        return place(first);
    }

    @Override
    public long bytes() {
        return bytesOf(times);
    }
}
