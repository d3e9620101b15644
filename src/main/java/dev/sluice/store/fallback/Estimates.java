package dev.sluice.store.fallback;

import static java.util.Objects.requireNonNull;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Reading;
import dev.sluice.engine.decision.Receipt;
import dev.sluice.rules.limit.Algorithm;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.Mode;
import dev.sluice.store.algorithm.CounterState;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.support.time.Micros;
import java.util.Comparator;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * This node's estimate of each shared counter, kept in its own memory for the case of an outage.
 *
 * <p>Every answer of the store corrects the estimate to what the store said. During an outage the node assumes that the
 * other nodes admit in proportion to their shares. With a share of a third it therefore charges each request three times,
 * and so admits a third of what was left, plus a third of whatever frees up. For example, if the store last said that 90
 * of 300 were left, the node admits 30.
 *
 * <p>There is one local counter for each window of a rule, with the rule's own algorithm.
 */
final class Estimates {
    /** Estimates count in small units, since a share need not divide a cost evenly. */
    private static final long UNIT = 1_024;

    /** A log's estimate frees a charge at most this fraction of a window late, and has at most twice as many entries. */
    private static final int SLICES = 64;

    /** An estimate may stay this fraction too high once it is large, which saves a busy counter most of its copying. */
    private static final int SLACK = 128;

    /** Debt beyond this changes no answer, and could overflow. */
    private static final long MAX_USED = 100 * Limit.MAX_COUNT;

    private record Window(CounterSpec spec, Limit limit, double share) {}

    /** How one limit is estimated. {@code weight} is the units that a cost of 1 takes on this node. */
    private record Scale(CounterSpec spec, List<Limit> limits, Limit share, long weight) {
        Charge charge(Charge asked) {
            return new Charge(
                    spec,
                    asked.key(),
                    limits,
                    asked.cost() * weight,
                    asked.required() * weight,
                    asked.origin(),
                    asked.calendar());
        }
    }

    private record Known(Window window, Scale scale) {}

    private final @Nullable Known[] scales = new Known[1_024];
    private final MemoryStore memory;
    private final ToDoubleFunction<CounterSpec> shares;

    Estimates(MemoryStore memory, ToDoubleFunction<CounterSpec> shares) {
        this.memory = memory;
        this.shares = shares;
    }

    /** Scales are cached, and threads that race here do no harm. */
    private Scale scale(CounterSpec spec, Limit limit) {
        Window window = new Window(spec, limit, shares.applyAsDouble(spec));
        int place = (31 * spec.id().hashCode()
                        + 961 * (int) limit.count()
                        + Long.hashCode(limit.windowMicros() / Micros.MILLI))
                & (scales.length - 1);
        Known known = scales[place];
        if (known == null || !known.window().equals(window)) {
            Limit share = limit.scaled(window.share());
            long weight = share.count() == 0 ? UNIT : UNIT * limit.count() / share.count();
            long burst = share.burst() == 0 ? 0 : Math.max(UNIT * limit.burst(), weight);
            Limit units = new Limit(UNIT * limit.count(), limit.windowMicros(), burst);
            known = new Known(window, new Scale(derive(spec, limit.windowMicros()), List.of(units), share, weight));
            scales[place] = known;
        }
        return known.scale();
    }

    private static CounterSpec derive(CounterSpec spec, long windowMicros) {
        return spec.derive(
                "estimate " + windowMicros, spec.algorithm(), windowMicros, Math.max(1, windowMicros / SLICES));
    }

    /** Takes in what the store said. With {@code onlyUp}, the store may not have heard of every charge yet. */
    void observe(Receipt receipt, boolean onlyUp) {
        for (Reading reading : receipt.readings()) {
            Scale scale = scale(receipt.charge().spec(), reading.limit());
            Charge charge = scale.charge(receipt.charge());
            long told = Math.min(reading.used(), MAX_USED) * UNIT;
            // Half of the memory is kept for the counters that an outage itself needs.
            if (memory.usedBytes() > memory.maxBytes() / 2 && memory.find(charge.spec(), charge.key()) == null) {
                continue;
            }
            memory.update(charge, 0, (state, nowMicros) -> {
                // Charging the request first gives the estimate the shape over time that the shared counter has.
                boolean charged = receipt.stamp() != null && charge.cost() > 0;
                CounterState next = charged ? state.after(charge, Mode.FORCE, nowMicros) : state;
                long surplus = next.used(charge, nowMicros) - told;
                boolean closeEnough = onlyUp || surplus <= told / SLACK - 8 * UNIT;
                return surplus >= 0 && closeEnough ? next : next.using(charge, told, nowMicros);
            });
        }
    }

    /** Follows a correction to a charge, unless that charge has stopped counting. */
    void settle(Receipt receipt, long cost) {
        long chargedMicros = requireNonNull(receipt.stamp()).fromMicros();
        for (Limit limit : receipt.charge().limits()) {
            Scale scale = scale(receipt.charge().spec(), limit);
            Charge charge = scale.charge(receipt.charge());
            long change = (cost - receipt.charge().cost()) * scale.weight();
            memory.update(charge, 0, (state, nowMicros) -> {
                long windowStart = charge.spec().algorithm() == Algorithm.FIXED_WINDOW
                        ? charge.calendar()
                                .period(limit.windowMicros(), nowMicros)
                                .startMicros()
                        : nowMicros - limit.windowMicros();
                long used = state.used(charge, nowMicros);
                return chargedMicros < windowStart ? state : state.using(charge, Math.max(0, used + change), nowMicros);
            });
        }
    }

    /** The local charges that stand for a charge: one for each of its windows, under the tightest limit of that window. */
    List<Charge> charges(Charge charge) {
        return tightest(charge)
                .map(limit -> scale(charge.spec(), limit).charge(charge))
                .toList();
    }

    private static Stream<Limit> tightest(Charge charge) {
        return charge.limits().stream()
                .collect(Collectors.toMap(
                        Limit::windowMicros,
                        limit -> limit,
                        BinaryOperator.minBy(Comparator.comparingLong(Limit::count)),
                        LinkedHashMap::new))
                .values()
                .stream();
    }

    /** Turns the receipts of {@link #charges} into readings of this node's share. */
    List<Reading> readings(Charge charge, Iterator<Receipt> receipts) {
        return tightest(charge)
                .map(limit -> {
                    Scale scale = scale(charge.spec(), limit);
                    Reading units = receipts.next().readings().get(0);
                    return new Reading(
                            scale.share(),
                            Math.floorDiv(units.available(), scale.weight()),
                            units.resetMicros(),
                            units.waitMicros());
                })
                .toList();
    }

    /** Whether the whole limit has no room for the charge, according to one of the receipts of {@link #charges}. */
    static boolean isSpent(Charge charge, Receipt estimate) {
        Reading units = estimate.readings().get(0);
        return units.available()
                < Math.min(charge.required() * UNIT, Math.max(1, units.limit().burst()));
    }

    void reset(CounterSpec spec, CounterKey key) {
        spec.windows().forEach(window -> memory.reset(derive(spec, window), key).join());
    }
}
