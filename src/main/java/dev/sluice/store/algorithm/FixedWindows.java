package dev.sluice.store.algorithm;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Stamp;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.Period;
import dev.sluice.rules.limit.QuotaCalendar;
import dev.sluice.support.time.Micros;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The fixed window: for each window of the rule, the cost charged in the period that holds the latest charge.
 *
 * <p>Every window of the rule is counted, whichever limits the request had, so a client keeps its history when it
 * changes tier. A window that an edit has added starts from the count of the next longer one, else of the longest.
 *
 * <p>Under {@code resets}, a client's calendar can change between requests. The counter therefore keeps its periods. A
 * count lasts until its own period has ended <em>and</em> the request's calendar has reached a later period. So a client
 * gets one quota for January, wherever it says that January ends.
 *
 * <p>Periods follow the wall clock, so the times in this state are wall times.
 */
final class FixedWindows extends CounterState {
    static final FixedWindows EMPTY = new FixedWindows(0, List.of(), new long[0], null, 0);

    /** The cap on a stored count. It leaves room for the largest budget, in the small units of an outage's estimate. */
    private static final long MAX_USED = 4_000 * Limit.MAX_BUDGET;

    /** The cost charged in one window's period. If the calendar changes, it still counts until {@code lapseMicros}. */
    private record Count(long used, Period period, long lapseMicros) {}

    private final long atMicros;
    private final List<Long> windows;
    private final long[] used;

    /** Each window's period, or null if all are the default calendar's periods at {@link #atMicros}. */
    private final Period @Nullable [] periods;

    /** The offset to add to elapsed time to get this state's wall time. */
    private final long correctionMicros;

    private FixedWindows(
            long atMicros, List<Long> windows, long[] used, Period @Nullable [] periods, long correctionMicros) {
        this.correctionMicros = correctionMicros;
        this.atMicros = atMicros;
        this.windows = windows;
        this.used = used;
        this.periods = periods;
    }

    /**
     * After a clock correction, moves each count to the period in which it was really charged. A count stays if the
     * clock was behind by less than the window, because most of it then belongs to its recorded period, and moving it
     * could lock a client out for the whole of the next one.
     */
    @Override
    public CounterState following(long correction) {
        long step = correction - correctionMicros;
        if (step == 0) {
            return this;
        }
        Period[] corrected = new Period[used.length];
        for (int i = 0; i < corrected.length; i++) {
            Period period = period(i, QuotaCalendar.DEFAULT);
            boolean moves = step >= windows.get(i)
                    || atMicros + step < period.startMicros()
                    || (periods != null && isUndated(periods[i]));
            corrected[i] = moves ? new Period(atMicros + step, atMicros + step, 0) : period;
        }
        return used.length == 0
                ? new FixedWindows(0, windows, used, null, correction)
                : new FixedWindows(atMicros + step, windows, used, corrected, correction);
    }

    /**
     * Whether only one instant of the period is known, as after a clock correction. The next request's calendar then
     * supplies its bounds.
     */
    private static boolean isUndated(Period period) {
        return period.startMicros() == period.endMicros();
    }

    private Period period(int window, QuotaCalendar calendar) {
        if (periods == null) {
            return QuotaCalendar.DEFAULT.period(windows.get(window), atMicros);
        }
        return isUndated(periods[window]) ? calendar.period(windows.get(window), atMicros) : periods[window];
    }

    @Override
    long available(Charge charge, Limit limit, long nowMicros) {
        return limit.count()
                - count(limit.windowMicros(), charge.calendar(), nowMicros + correctionMicros)
                        .used();
    }

    @Override
    long waitMicros(Charge charge, Limit limit, long cost, long nowMicros) {
        long wallMicros = nowMicros + correctionMicros;
        Count count = count(limit.windowMicros(), charge.calendar(), wallMicros);
        long end = Math.max(count.period().endMicros(), wallMicros);
        while (end < count.lapseMicros()) {
            Period next = charge.calendar().period(limit.windowMicros(), end);
            if (next.ordinal() > count.period().ordinal()) {
                break;
            }
            end = Math.min(next.endMicros(), count.lapseMicros());
        }
        return end - wallMicros;
    }

    @Override
    CounterState charge(Charge charge, long nowMicros) {
        return plus(charge, charge.cost(), nowMicros, nowMicros);
    }

    @Override
    CounterState refund(Charge charge, long nowMicros) {
        return plus(charge, -charge.cost(), nowMicros, nowMicros);
    }

    @Override
    CounterState lower(Charge receipt, Stamp stamp, long amount, long nowMicros) {
        boolean counts = receipt.spec().windows().stream()
                .anyMatch(window -> count(window, receipt.calendar(), nowMicros + correctionMicros)
                                .period()
                                .startMicros()
                        <= stamp.fromMicros() + correctionMicros);
        return counts ? plus(receipt, -amount, stamp.fromMicros(), nowMicros) : this;
    }

    /**
     * Adds the cost to each window whose current period holds the time of the charge. The arguments are elapsed times,
     * not wall times.
     */
    private FixedWindows plus(Charge charge, long cost, long chargedMicros, long nowMicros) {
        long wallMicros = nowMicros + correctionMicros;
        List<Long> all = charge.spec().windows();
        long[] counts = new long[all.size()];
        Period[] current = new Period[all.size()];
        boolean keepsPeriods = charge.calendar().declared();
        for (int i = 0; i < counts.length; i++) {
            Count count = count(all.get(i), charge.calendar(), wallMicros);
            current[i] = count.period();
            counts[i] = Math.max(
                    0, count.used() + (current[i].startMicros() <= chargedMicros + correctionMicros ? cost : 0));
            keepsPeriods |= periods != null && !current[i].equals(QuotaCalendar.DEFAULT.period(all.get(i), wallMicros));
        }
        return new FixedWindows(wallMicros, all, counts, keepsPeriods ? current : null, correctionMicros);
    }

    private Count count(long windowMicros, QuotaCalendar calendar, long nowMicros) {
        Count kept = kept(windowMicros, calendar);
        boolean matters = kept != null && nowMicros < kept.lapseMicros();
        if (kept != null && matters && nowMicros < kept.period().endMicros()) {
            return kept;
        }
        Period period = calendar.period(windowMicros, nowMicros);
        if (kept == null) {
            return new Count(period.startMicros() > atMicros ? 0 : nearest(windowMicros), period, period.endMicros());
        } else if (matters && period.ordinal() <= kept.period().ordinal()) {
            return kept;
        }
        long start = matters ? Math.max(period.startMicros(), kept.period().endMicros()) : period.startMicros();
        return new Count(0, new Period(start, period.endMicros(), period.ordinal()), 0);
    }

    /**
     * Returns the window's stored count, or null if it has none. The calendar can change even when no periods are
     * stored, if the rule has gained {@code resets} since the latest charge.
     */
    private @Nullable Count kept(long windowMicros, QuotaCalendar calendar) {
        int i = windows.indexOf(windowMicros);
        if (i < 0) {
            return null;
        }
        Period period = period(i, calendar);
        boolean canMove =
                (periods != null || (calendar.declared() && used[i] > 0)) && QuotaCalendar.followsZone(windowMicros);
        return new Count(
                used[i],
                period,
                canMove ? period.endMicros() + spread(windowMicros) : used[i] > 0 ? period.endMicros() : 0);
    }

    /** Returns how much a period's end can differ between calendars. Time zones differ by up to 26 hours. */
    private static long spread(long windowMicros) {
        return windowMicros == Limit.MONTH ? 33 * Micros.DAY : Math.min(2 * windowMicros, 27 * Micros.HOUR);
    }

    /**
     * Returns the count of the next longer window, or else of the longest. The tolerance of one microsecond is there so
     * that a {@code week} inherits the count of {@code 7d}.
     */
    private long nearest(long windowMicros) {
        int i = 0;
        while (i < used.length - 1 && windows.get(i) + 1 < windowMicros) {
            i++;
        }
        return used.length == 0 ? 0 : used[i];
    }

    @Override
    public CounterState backfill(Charge charge, List<Entry> entries, long nowMicros) {
        FixedWindows state = this;
        for (Entry entry : entries) {
            state = state.plus(charge, entry.cost(), entry.micros(), nowMicros);
        }
        return state;
    }

    @Override
    public long idleMicros(CounterSpec spec) {
        long idleMicros = 0;
        for (long window : spec.windows()) {
            Count kept = kept(window, spec.movable() ? QuotaCalendar.UTC : QuotaCalendar.DEFAULT);
            long lapse = kept != null
                    ? kept.lapseMicros()
                    : nearest(window) > 0
                            ? QuotaCalendar.DEFAULT.period(window, atMicros).endMicros()
                            : 0;
            idleMicros = Math.max(idleMicros, lapse);
        }
        return idleMicros - correctionMicros;
    }

    @Override
    public long bytes() {
        return 40 + bytesOf(used) + (periods == null ? 0 : 16 + 44L * periods.length);
    }

    @Override
    CounterState withUse(Charge charge, long amount, long nowMicros) {
        return plus(charge, amount - used(charge, nowMicros), nowMicros, nowMicros);
    }

    @Override
    void write(StateWriter out, long fromMicros, long correction) {
        out.number(atMicros).number(used.length);
        for (int i = 0; i < used.length; i++) {
            out.number(windows.get(i)).number(used[i]);
        }
        for (int i = 0; periods != null && i < periods.length; i++) {
            out.number(periods[i].startMicros()).number(periods[i].endMicros()).number(periods[i].ordinal());
        }
    }

    @Override
    public CounterState read(ByteBuffer in, CounterSpec spec, long nowMicros) {
        long at = Math.min(StateReader.micros(in), nowMicros);
        long[] counts = new long[StateReader.count(in)];
        List<Long> read = new ArrayList<>(counts.length);
        for (int i = 0; i < counts.length; i++) {
            read.add(StateReader.number(in, 1, Limit.MAX_WINDOW));
            counts[i] = Math.min(StateReader.number(in, 0, Long.MAX_VALUE), MAX_USED);
        }
        Period[] saved = new Period[in.hasRemaining() ? counts.length : 0];
        Arrays.setAll(saved, i -> new Period(StateReader.micros(in), StateReader.micros(in), StateReader.micros(in)));
        // If a period has not begun yet, the clock has gone back. Its count then belongs to the present.
        boolean usable = saved.length > 0 && Stream.of(saved).allMatch(period -> period.startMicros() <= nowMicros);
        // Counters share their rule's list where they can, to save memory.
        return new FixedWindows(
                at, read.equals(spec.windows()) ? spec.windows() : read, counts, usable ? saved : null, 0);
    }
}
