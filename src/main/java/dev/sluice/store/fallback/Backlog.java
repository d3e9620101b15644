package dev.sluice.store.fallback;

import dev.sluice.algorithm.CounterState;
import dev.sluice.algorithm.LogEdits;
import dev.sluice.algorithm.SlidingLog;
import dev.sluice.core.Algorithm;
import dev.sluice.core.Charge;
import dev.sluice.core.Clock;
import dev.sluice.core.CounterId;
import dev.sluice.core.CounterKey;
import dev.sluice.core.CounterSpec;
import dev.sluice.core.Entry;
import dev.sluice.core.Limit;
import dev.sluice.core.QuotaCalendar;
import dev.sluice.store.memory.MemoryStore;
import java.math.BigInteger;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The charges that this node admitted by itself, until the shared store has them. They are logs in the node's memory, so
 * they keep within its budget and survive its restart. A log's spec names the limits and the calendar that its charges had.
 */
public final class Backlog {
    private static final String PURPOSE = "backlog ";

    /** A long log keeps its times to within this fraction of the window, which bounds the size of one write-back. */
    private static final int SLICES = 4_096;

    /** The unwritten charges of one counter. */
    public record Item(CounterSpec log, Charge charge, List<Entry> entries) {
        /** The local counter that holds the entries. */
        public CounterId counter() {
            return new CounterId(log.id(), charge.key());
        }

        /** The entries with their ages in place of their times, since the store has a clock of its own. */
        public List<Entry> ages(long nowMicros) {
            return entries.stream()
                    .map(entry -> new Entry(Math.max(0, nowMicros - time(entry)), entry.cost()))
                    .toList();
        }

        /** A fixed window takes the middle of the slice, so that the call's delay cannot move a charge to the next period. */
        private long time(Entry entry) {
            long slice = log.sliceMicros();
            return charge.spec().algorithm() == Algorithm.FIXED_WINDOW
                    ? entry.micros() - entry.micros() % slice + slice / 2
                    : entry.micros();
        }
    }

    private final MemoryStore memory;
    private final Clock clock;
    private volatile Map<String, CounterSpec> inForce = Map.of();

    Backlog(MemoryStore memory, Clock clock) {
        this.memory = memory;
        this.clock = clock;
    }

    void configure(List<CounterSpec> specs) {
        inForce = specs.stream().collect(Collectors.toUnmodifiableMap(CounterSpec::id, spec -> spec));
    }

    /** The local charge that records a charge. It has no limits, so it always fits. */
    static Charge charge(Charge charge) {
        CounterSpec spec = charge.spec();
        String limits = charge.limits().stream()
                .map(limit -> limit.count() + "/" + limit.windowMicros() + "/" + limit.burst())
                .collect(Collectors.joining(" "));
        String calendar = charge.calendar().declared() ? "@" + charge.calendar() : "";
        CounterSpec log =
                spec.derive(PURPOSE + limits + calendar, Algorithm.SLIDING_WINDOW, spec.retentionMicros(), slice(spec));
        return new Charge(log, charge.key(), List.of(), charge.cost(), 0, charge.origin());
    }

    /** A fixed window needs only the period of a charge, but a slice must never reach across the end of a period. */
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
        CounterSpec log = charge(charge).spec();
        CounterState state = memory.find(log, charge.key());
        return state != null && !state.idle(log, clock.nowMicros());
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

    /** The oldest of the counter's unwritten charges, or null if it has none. */
    public @Nullable Item item(CounterSpec log, CounterKey key) {
        CounterSpec rule = inForce.get(log.ruleId());
        if (rule == null || rule.windows().isEmpty() || !(memory.find(log, key) instanceof SlidingLog state)) {
            return null;
        }
        String[] terms = log.purpose().substring(PURPOSE.length()).split("@", 2);
        QuotaCalendar calendar = terms.length == 1 ? QuotaCalendar.DEFAULT : QuotaCalendar.parse(terms[1]);
        List<Limit> limits = Stream.of(terms[0].split(" ", -1))
                .map(limit -> Stream.of(limit.split("/", -1))
                        .mapToLong(Long::parseLong)
                        .toArray())
                .map(numbers -> new Limit(numbers[0], numbers[1], numbers[2]))
                .toList();
        List<Entry> entries = state.entries(log, clock.nowMicros());
        return entries.isEmpty()
                ? null
                : new Item(
                        log,
                        new Charge(rule, key, limits, 0).withCalendar(calendar),
                        entries.subList(0, Math.min(entries.size(), 2 * SLICES)));
    }

    /** The store has these charges now. */
    public void remove(Item item) {
        Charge local = new Charge(item.log(), item.charge().key(), List.of(), 0);
        memory.update(
                local,
                0,
                (state, nowMicros) -> state.idle(item.log(), nowMicros)
                        ? state
                        : LogEdits.without((SlidingLog) state, item.entries()));
    }

    void reset(CounterSpec spec, CounterKey key) {
        logs().stream()
                .filter(log -> log.ruleId().equals(spec.id()))
                .forEach(log -> memory.reset(log, key).join());
    }
}
