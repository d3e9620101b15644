package dev.sluice.store.fallback;

import static java.util.Objects.requireNonNull;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Plan;
import dev.sluice.engine.decision.Stamp;
import dev.sluice.rules.limit.Algorithm;
import dev.sluice.rules.limit.CounterId;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.QuotaCalendar;
import dev.sluice.store.algorithm.Entry;
import dev.sluice.store.algorithm.LogEdits;
import dev.sluice.store.algorithm.SlidingLog;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.support.time.Clock;
import java.math.BigInteger;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The charges that this node admitted locally and has not yet written to the shared store. They are kept as sliding
 * logs in the memory store, so they stay within its budget and survive a restart. Each log's spec encodes the limits
 * and the calendar of its charges.
 */
public final class Backlog {
    private static final String PURPOSE = "backlog ";

    /** A long log rounds its times to this many slices per window, which bounds the size of one write-back. */
    private static final int SLICES = 4_096;

    /** The outcome of trying to settle a charge in the backlog. */
    public enum Settled {
        YES,
        /** The charge is on its way to the store, so neither side can correct it yet. */
        NOT_YET,
        /** The store has the charge, or it has stopped counting. */
        NOT_HERE
    }

    /** The unwritten charges of one counter. The id lets the store ignore a repeat of their write. */
    public record Item(CounterSpec log, Charge charge, List<Entry> entries, long id) {
        /** The local counter that holds the entries. */
        private CounterId counter() {
            return new CounterId(log.id(), charge.key());
        }

        /** The entries with their ages in place of their times, since the store has a clock of its own. */
        public List<Entry> ages(long nowMicros) {
            return entries.stream()
                    .map(entry ->
                            new Entry(Math.max(0, nowMicros - writtenAt(charge.spec(), entry.micros())), entry.cost()))
                    .toList();
        }
    }

    private final MemoryStore memory;
    private final Clock clock;
    private volatile Map<String, CounterSpec> inForce = Map.of();

    /** For each {@link Item} that is being written, the latest time at which one of its charges was made. This object's monitor guards it. */
    private final Map<CounterId, Long> beingWritten = new HashMap<>();

    Backlog(MemoryStore memory, Clock clock) {
        this.memory = memory;
        this.clock = clock;
    }

    void configure(List<CounterSpec> specs) {
        inForce = specs.stream().collect(Collectors.toUnmodifiableMap(CounterSpec::id, spec -> spec));
    }

    /** Returns the local charge that records this charge in the backlog. It has no limits, so it always fits. */
    static Charge charge(Charge charge) {
        CounterSpec spec = charge.spec();
        String limits = charge.limits().stream()
                .map(limit -> limit.count() + "/" + limit.windowMicros() + "/" + limit.burst())
                .collect(Collectors.joining(" "));
        String calendar = charge.calendar().declared() ? "@" + charge.calendar() : "";
        CounterSpec log =
                spec.derive(PURPOSE + limits + calendar, Algorithm.SLIDING_WINDOW, spec.retentionMicros(), slice(spec));
        // A slot is written back under its id, so it needs no entry here.
        return charge.on(new Plan(log), charge.key(), List.of(), charge.isSlot() ? 0 : charge.cost(), 0);
    }

    /**
     * Returns the stamp of a charge recorded at this time. It extends to the end of the slice, because a long log
     * rounds times up to that.
     */
    static Stamp stamp(CounterSpec spec, long micros) {
        long slice = slice(spec);
        return new Stamp(micros, micros - micros % slice + slice - 1, true);
    }

    /**
     * The time, on this node's clock, under which a charge is written back. A fixed window takes the middle of the slice,
     * so that the delay of the call cannot move the charge to the next period.
     */
    public static long writtenAt(CounterSpec spec, long micros) {
        long slice = spec.algorithm() == Algorithm.FIXED_WINDOW ? slice(spec) : 1;
        return micros - micros % slice + slice / 2;
    }

    /**
     * Returns the length of a time slice. A fixed window needs only the period of a charge, so its slice is the longest
     * that never crosses a period boundary.
     */
    private static long slice(CounterSpec spec) {
        if (spec.algorithm() != Algorithm.FIXED_WINDOW) {
            return Math.max(1, spec.retentionMicros() / SLICES);
        }
        return spec.windows().stream()
                .filter(window -> !QuotaCalendar.followsZone(window))
                .map(BigInteger::valueOf)
                .reduce(BigInteger.valueOf(QuotaCalendar.STEP_MICROS), BigInteger::gcd)
                .longValue();
    }

    boolean has(Charge charge) {
        return memory.isLive(charge(charge));
    }

    /** The logs that have counters, if their rule is still in force. */
    public List<CounterSpec> logs() {
        return memory.specs()
                .filter(log -> log.purpose().startsWith(PURPOSE) && inForce.containsKey(log.ruleId()))
                .toList();
    }

    public Iterator<CounterKey> keys(CounterSpec log) {
        return memory.keys(log);
    }

    /**
     * The oldest of the counter's unwritten charges, or null if it has none or some are being written. Follow it with
     * {@link #remove} or {@link #putBack}.
     */
    public synchronized @Nullable Item take(CounterSpec log, CounterKey key) {
        CounterId counter = new CounterId(log.id(), key);
        CounterSpec rule = inForce.get(log.ruleId());
        if (beingWritten.containsKey(counter) || rule == null || rule.windows().isEmpty()) {
            return null;
        }
        List<Entry> entries = memory.entries(log, key);
        if (entries.isEmpty()) {
            return null;
        }
        List<Entry> oldest = entries.subList(0, Math.min(entries.size(), 2 * SLICES));
        // The id must not be negative, because Memcached's stored format could mistake it for the time of a hold.
        long id = ThreadLocalRandom.current().nextLong(Long.MAX_VALUE);
        Item item = new Item(log, restore(rule, log, key), oldest, id);
        // A long log rounds its newest entry up to the end of the slice, which may be in the future.
        beingWritten.put(counter, Math.min(oldest.get(oldest.size() - 1).micros(), clock.nowMicros()));
        return item;
    }

    /** Reads the limits and the calendar that {@link #charge} encoded in the log's spec. */
    private static Charge restore(CounterSpec rule, CounterSpec log, CounterKey key) {
        String[] terms = log.purpose().substring(PURPOSE.length()).split("@", 2);
        QuotaCalendar calendar = terms.length == 1 ? QuotaCalendar.DEFAULT : QuotaCalendar.parse(terms[1]);
        List<Limit> limits = Stream.of(terms[0].split(" ", -1))
                .map(limit -> Stream.of(limit.split("/", -1))
                        .mapToLong(Long::parseLong)
                        .toArray())
                .map(numbers -> new Limit(numbers[0], numbers[1], numbers[2]))
                .toList();
        return new Charge(rule, key, limits, 0).withCalendar(calendar);
    }

    /** Releases an item that was never sent, so that it can be taken again. */
    public synchronized void putBack(Item item) {
        beingWritten.remove(item.counter());
    }

    /** Removes an item's charges once the store has them. */
    public synchronized void remove(Item item) {
        beingWritten.remove(item.counter());
        Charge local = new Charge(item.log(), item.charge().key(), List.of(), 0);
        memory.update(
                local,
                0,
                (state, nowMicros) -> state.idle(item.log(), nowMicros)
                        ? state
                        : LogEdits.without((SlidingLog) state, item.entries()));
    }

    /** Corrects a charge that this node admitted by itself. */
    public synchronized Settled settle(Charge receipt, long cost) {
        Charge local = charge(receipt);
        Stamp stamp = requireNonNull(receipt.stamp());
        if (stamp.fromMicros() <= beingWritten.getOrDefault(local.counter(), Long.MIN_VALUE)) {
            return Settled.NOT_YET;
        }
        // Newer charges in the same slice must not absorb a part of the refund for one that the store already has.
        boolean here = costWithin(local, stamp) >= local.cost() - cost;
        return here && memory.settle(local.answered(List.of(), stamp), cost).join() ? Settled.YES : Settled.NOT_HERE;
    }

    private long costWithin(Charge local, Stamp stamp) {
        return memory.find(local.spec(), local.key()) instanceof SlidingLog log
                ? log.costWithin(stamp, local.spec(), clock.nowMicros())
                : 0;
    }

    void reset(CounterSpec spec, CounterKey key) {
        logs().stream()
                .filter(log -> log.ruleId().equals(spec.id()))
                .forEach(log -> memory.reset(log, key).join());
    }
}
