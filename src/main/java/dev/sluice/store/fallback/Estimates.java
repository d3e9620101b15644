package dev.sluice.store.fallback;

import static java.util.Objects.requireNonNull;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Plan;
import dev.sluice.engine.decision.Reading;
import dev.sluice.engine.decision.Stamp;
import dev.sluice.rules.limit.Algorithm;
import dev.sluice.rules.limit.CounterId;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.Mode;
import dev.sluice.rules.limit.Sharing;
import dev.sluice.store.algorithm.CounterState;
import dev.sluice.store.algorithm.SlidingLog;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.support.time.Clock;
import java.util.Comparator;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BinaryOperator;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * This node's estimate of each shared counter, kept in its own memory for the case of an outage.
 *
 * <p>While the store answers, the node keeps only a {@link LastReading}. That becomes an estimate when one is needed in
 * an outage. During an outage the node assumes that the other nodes admit in proportion to their shares. With a share
 * of a third it therefore charges each request three times, and so admits a third of what was left, plus a third of
 * whatever frees up. For example, if the store last said that 90 of 300 were left, the node admits 30.
 *
 * <p>There is one local counter for each window of a rule, with the rule's own algorithm.
 */
public final class Estimates {
    /** Estimates count in small units, since a share need not divide a cost evenly. */
    private static final long UNIT = 1_024;

    /**
     * The slices per window in a log's estimate. A charge expires at most one slice late, and the log has at most twice
     * this many entries.
     */
    private static final int SLICES = 64;

    /** Debt beyond this changes no answer, and could overflow. */
    private static final long MAX_USED = 2 * Limit.MAX_BUDGET;

    /** How one limit is estimated. {@code weight} is the number of units that this node charges for a cost of 1. */
    private record Scale(Limit whole, double part, Plan plan, List<Limit> limits, Limit share, long weight) {
        Charge charge(Charge asked) {
            return asked.on(plan, asked.key(), limits, asked.cost() * weight, asked.required() * weight);
        }
    }

    /** The scales of the limits that a rule has used lately. Threads that race here do no harm. */
    private final Plan.Part<@Nullable Scale[]> scales = new Plan.Part<>(plan -> new Scale[16]);

    /** Readings are not thread-safe, so each is accessed only inside the map's atomic methods. */
    private final ConcurrentHashMap<CounterId, LastReading> readings = new ConcurrentHashMap<>();

    private final Clock clock;
    private final MemoryStore memory;
    private final ToDoubleFunction<CounterSpec> shares;

    Estimates(MemoryStore memory, ToDoubleFunction<CounterSpec> shares, Clock clock) {
        this.clock = clock;
        this.memory = memory;
        this.shares = shares;
    }

    /** Whether the charge's rule is decided locally in an outage. No other rule has estimates. */
    static boolean covers(Charge charge) {
        return charge.spec().sharing().onFailure() == Sharing.OnFailure.LOCAL;
    }

    private Scale scale(Charge charge, Limit limit) {
        double part = shares.applyAsDouble(charge.spec());
        @Nullable Scale[] known = scales.of(charge.plan());
        int place = (int) (((31 * limit.count() + limit.windowMicros()) * 0x9e3779b97f4a7c15L) >>> 60);
        Scale scale = known[place];
        if (scale == null || scale.part() != part || !scale.whole().equals(limit)) {
            Limit share = limit.scaled(part);
            long weight = share.count() == 0 ? UNIT : UNIT * limit.count() / share.count();
            long burst = share.burst() == 0 ? 0 : Math.max(UNIT * limit.burst(), weight);
            Limit units = new Limit(UNIT * limit.count(), limit.windowMicros(), burst);
            scale = new Scale(
                    limit, part, new Plan(derive(charge.spec(), limit.windowMicros())), List.of(units), share, weight);
            known[place] = scale;
        }
        return scale;
    }

    private static CounterSpec derive(CounterSpec spec, long windowMicros) {
        return spec.derive(
                "estimate " + windowMicros, spec.algorithm(), windowMicros, Math.max(1, windowMicros / SLICES));
    }

    /**
     * Records the store's readings. While the counter is {@code recovering}, the store may still be missing some
     * charges, so a reading can only raise the estimate.
     */
    void observe(Charge receipt, boolean recovering) {
        for (Reading reading : receipt.readings()) {
            Scale scale = scale(receipt, reading.limit());
            Charge charge = scale.charge(receipt);
            long told = Math.min(reading.used(), MAX_USED) * UNIT;
            long added = receipt.stamp() == null ? 0 : charge.cost();
            if (recovering) {
                raise(charge, told, added);
            } else {
                readings.compute(charge.counter(), (id, known) -> hear(known, charge, told, added));
            }
        }
    }

    private @Nullable LastReading hear(@Nullable LastReading known, Charge charge, long told, long added) {
        long nowMicros = clock.nowMicros();
        LastReading reading = known;
        if (reading == null) {
            CounterState earlier = memory.find(charge.spec(), charge.key());
            if (earlier == null && (told == 0 || !hasRoom())) {
                return null;
            }
            reading = new LastReading(
                    charge,
                    earlier instanceof SlidingLog log ? log.entries(charge.spec(), nowMicros) : List.of(),
                    nowMicros);
            if (earlier != null) {
                memory.reset(charge.spec(), charge.key()).join();
            }
        }
        reading.hear(charge, told, added, nowMicros);
        return reading;
    }

    /** Half of the memory is kept for the counters that an outage itself needs. */
    private boolean hasRoom() {
        return memory.usedBytes() + readings.mappingCount() * LastReading.BYTES <= memory.maxBytes() / 2;
    }

    private void raise(Charge charge, long told, long added) {
        build(charge.counter());
        if (hasRoom() || memory.find(charge.spec(), charge.key()) != null) {
            memory.update(charge, 0, (state, nowMicros) -> {
                // Charge the request first, so that the estimate's charges expire when those of the shared counter do.
                CounterState next = added > 0 ? state.after(charge, Mode.FORCE, nowMicros) : state;
                return next.used(charge, nowMicros) >= told ? next : next.using(charge, told, nowMicros);
            });
        }
    }

    /** Turns the counter's last reading, if it has one, into an estimate. */
    private void build(CounterId counter) {
        readings.computeIfPresent(counter, (id, reading) -> {
            if (!reading.isStale(clock.nowMicros(), clock.correctionMicros())) {
                memory.update(reading.charge(), 0, (state, nowMicros) -> reading.estimate(clock.correctionMicros()));
            }
            return null;
        });
    }

    /** Turns readings into estimates while half of the memory is free, so that they are saved and survive a restart. */
    public void buildAll() {
        readings.keySet().stream()
                .takeWhile(counter -> memory.usedBytes() <= memory.maxBytes() / 2)
                .forEach(this::build);
    }

    /** Forgets the readings that no longer matter. */
    public void sweep() {
        long nowMicros = clock.nowMicros();
        long correctionMicros = clock.correctionMicros();
        readings.keySet()
                .forEach(counter -> readings.computeIfPresent(
                        counter, (id, reading) -> reading.isStale(nowMicros, correctionMicros) ? null : reading));
    }

    /** Applies a settlement to the estimates. A refund is ignored if its charge has already left the window. */
    public void settle(Charge receipt, long cost) {
        if (!covers(receipt)) {
            return;
        }
        Stamp stamp = requireNonNull(receipt.stamp());
        long chargedMicros = stamp.fromMicros() + (stamp.local() ? clock.correctionMicros() : 0);
        for (Limit limit : receipt.limits()) {
            Scale scale = scale(receipt, limit);
            Charge charge = scale.charge(receipt);
            long change = (cost - receipt.cost()) * scale.weight();
            long windowStart = charge.spec().algorithm() == Algorithm.FIXED_WINDOW
                    ? charge.calendar()
                            .period(limit.windowMicros(), clock.wallMicros())
                            .startMicros()
                    : clock.wallMicros() - limit.windowMicros();
            if (change > 0 || (change < 0 && chargedMicros >= windowStart)) {
                readings.compute(charge.counter(), (id, reading) -> correct(reading, charge, change));
            }
        }
    }

    private @Nullable LastReading correct(@Nullable LastReading reading, Charge charge, long change) {
        if (reading != null) {
            reading.correct(change);
        } else {
            memory.update(
                    charge, 0, (state, now) -> state.using(charge, Math.max(0, state.used(charge, now) + change), now));
        }
        return reading;
    }

    /** The local charges that stand for a charge: one for each of its windows, under the tightest limit of that window. */
    List<Charge> charges(Charge charge) {
        List<Charge> local = tightest(charge)
                .map(limit -> scale(charge, limit).charge(charge))
                .toList();
        local.forEach(each -> build(each.counter()));
        return local;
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
    List<Reading> readings(Charge charge, Iterator<Charge> receipts) {
        return tightest(charge)
                .map(limit -> {
                    Scale scale = scale(charge, limit);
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
    static boolean isSpent(Charge charge, Charge estimate) {
        Reading units = estimate.readings().get(0);
        return units.available()
                < Math.min(charge.required() * UNIT, Math.max(1, units.limit().burst()));
    }

    void reset(CounterSpec spec, CounterKey key) {
        for (long window : spec.windows()) {
            readings.remove(new CounterId(derive(spec, window).id(), key));
            memory.reset(derive(spec, window), key).join();
        }
    }
}
