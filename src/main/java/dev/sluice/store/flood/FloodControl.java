package dev.sluice.store.flood;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.rules.limit.Algorithm;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.QuotaCalendar;
import dev.sluice.support.time.Clock;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Rations the last of a store's memory, so that a client that invents identities cannot lock everyone else out.
 *
 * <p>While a store is under three quarters full, anyone may create counters. From there to nine tenths, an address may
 * do so only while its live counters number at most a sixteenth of those that still fit. So the addresses that created
 * the most are stopped first, and one that has created none is served last of all. The final tenth is kept for existing
 * counters to grow.
 *
 * <p>The counts are estimates from a count-min sketch of fixed size. Threads that race may lose an update, which does
 * no harm to an estimate.
 */
public final class FloodControl {
    /** About what a new counter takes, in memory and on Redis. */
    public static final int COUNTER_BYTES = 200;

    private static final double OPEN_TO_ALL = 0.75;
    private static final double OPEN_TO_FEW = 0.9;
    private static final int FAIR_DIVISOR = 16;

    /** An address with more counters than this may not use the room that is kept for growth. */
    private static final int FLOODER_COUNTERS = 1_000;

    private static final int CELL_BITS = 13;
    private static final int SAMPLES = 32;

    /** A count that falls evenly to zero by the time its last counter expires. */
    private record Cell(double count, long atMicros, long untilMicros) {
        double countAt(long nowMicros) {
            return nowMicros >= untilMicros ? 0 : count * (untilMicros - nowMicros) / (untilMicros - atMicros);
        }
    }

    private record Sample(CounterSpec spec, long expiryMicros) {}

    private final @Nullable Cell[] cells = new Cell[2 << CELL_BITS];
    private final @Nullable Sample[] samples = new Sample[SAMPLES];
    private final Clock clock;

    /** Seeds the hash, to make it hard for an attacker to work out which addresses share a cell. */
    private final long seed;

    public FloodControl(Clock clock) {
        this.clock = clock;
        this.seed = clock.nowMicros();
    }

    /** Whether memory is short, so that expendable counters, such as those of a removed rule, should be deleted now. */
    public static boolean isShort(long usedBytes, long maxBytes) {
        return usedBytes >= OPEN_TO_ALL * maxBytes;
    }

    public boolean mayCreate(Charge charge, long usedBytes, long maxBytes) {
        // A rule has only one global counter, so those cannot flood.
        if (!isShort(usedBytes, maxBytes) || charge.key().equals(CounterKey.GLOBAL)) {
            return true;
        }
        double stillFit = (OPEN_TO_FEW * maxBytes - usedBytes) / COUNTER_BYTES;
        return stillFit > 0 && countersOf(charge.origin()) <= stillFit / FAIR_DIVISOR;
    }

    public boolean mayGrow(Charge charge, long usedBytes, long maxBytes) {
        return usedBytes < OPEN_TO_FEW * maxBytes || countersOf(charge.origin()) <= FLOODER_COUNTERS;
    }

    public void onCreated(Charge charge) {
        long nowMicros = clock.nowMicros();
        long expiry = expiry(charge.spec(), nowMicros);
        for (int row = 0; row < 2; row++) {
            int place = place(charge.origin(), row);
            Cell old = cells[place];
            cells[place] = old == null
                    ? new Cell(1, nowMicros, expiry)
                    : new Cell(old.countAt(nowMicros) + 1, nowMicros, Math.max(old.untilMicros(), expiry));
        }
        // A sample is replaced only when it expires. This favours long-lived counters, which are what fills a store.
        int slot = charge.key().hashCode() & (SAMPLES - 1);
        Sample sample = samples[slot];
        if (sample == null || sample.expiryMicros() <= nowMicros) {
            samples[slot] = new Sample(charge.spec(), expiry);
        }
    }

    /**
     * Returns the refusal for a charge that finds the store full. The wait is the median time until a sampled counter
     * expires and frees memory.
     */
    public Decision refusal(CounterSpec spec) {
        long nowMicros = clock.nowMicros();
        long[] expiries = Stream.of(samples)
                .mapToLong(sample -> sample == null ? 0 : sample.expiryMicros())
                .filter(expiry -> expiry > nowMicros)
                .sorted()
                .toArray();
        return expiries.length == 0
                ? refusalUntilExpiry(spec)
                : Decision.full(spec, expiries[expiries.length / 2] - nowMicros);
    }

    /** The answer for a charge whose own rule has too many counters. */
    public Decision refusalUntilExpiry(CounterSpec spec) {
        long nowMicros = clock.nowMicros();
        return Decision.full(spec, expiry(spec, nowMicros) - nowMicros);
    }

    /** Forgets when the counters of edited or removed rules were to expire. */
    public void follow(List<CounterSpec> specs) {
        Set<CounterSpec> inForce = Set.copyOf(specs);
        Arrays.setAll(samples, i -> {
            Sample sample = samples[i];
            return sample != null && inForce.contains(sample.spec()) ? sample : null;
        });
    }

    private static long expiry(CounterSpec spec, long nowMicros) {
        long window = Math.max(1, spec.retentionMicros());
        return spec.algorithm() == Algorithm.FIXED_WINDOW
                ? QuotaCalendar.DEFAULT.period(window, nowMicros).endMicros()
                : nowMicros + window;
    }

    private double countersOf(long origin) {
        long nowMicros = clock.nowMicros();
        Cell one = cells[place(origin, 0)];
        Cell other = cells[place(origin, 1)];
        return one == null || other == null ? 0 : Math.min(one.countAt(nowMicros), other.countAt(nowMicros));
    }

    private int place(long origin, int row) {
        long hash = (origin ^ seed) * 0x9e3779b97f4a7c15L;
        hash = (hash ^ (hash >>> 32)) * 0xbf58476d1ce4e5b9L;
        return (row << CELL_BITS) | ((int) (hash >>> (64 - CELL_BITS * (row + 1))) & ((1 << CELL_BITS) - 1));
    }
}
