package dev.sluice.engine.decision;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.rules.limit.Algorithm;
import dev.sluice.rules.limit.CounterId;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.Mode;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.Micros;
import java.math.BigInteger;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** The slow and obvious store: it keeps every charge, adds them up on each question, and finds waits by search. */
public final class NaiveStore implements Store {
    /** A negative cost is a refund, which only buckets record. */
    private record Entry(long timeMicros, long cost) {}

    private final Map<CounterId, List<Entry>> histories = new HashMap<>();
    private final Clock clock;

    public NaiveStore(Clock clock) {
        this.clock = clock;
    }

    @Override
    public CompletableFuture<Decision> decide(List<Charge> charges, Mode mode) {
        long now = clock.nowMicros();
        boolean refused = mode.canRefuse()
                && charges.stream()
                        .anyMatch(c -> c.limits().stream().anyMatch(limit -> available(c, limit, now) < c.required()));
        List<Charge> receipts = new ArrayList<>();
        for (Charge charge : charges) {
            if (mode == Mode.REFUND) {
                refund(charge, now);
            } else if (!refused && mode != Mode.PEEK) {
                history(charge).add(new Entry(now, charge.cost()));
            }
            List<Reading> readings = new ArrayList<>();
            for (Limit limit : charge.limits()) {
                long left = available(charge, limit, now);
                long reset = waitFor(charge, limit, Math.min(Math.max(0, left) + 1, limit.burst()), now);
                readings.add(
                        new Reading(limit, left, reset, refused ? waitFor(charge, limit, charge.required(), now) : 0));
            }
            receipts.add(charge.answered(readings, !refused && mode.charges() ? Stamp.at(now) : null));
        }
        return completedFuture(new Decision(refused ? Verdict.REFUSED : Verdict.ADMITTED, receipts));
    }

    /** Rewrites history, as if the charge had had a lower cost from the start, which is only true of windows. An increase is a new charge. */
    @Override
    public CompletableFuture<Boolean> settle(Charge receipt, long cost) {
        List<Entry> history = history(receipt);
        if (cost > receipt.cost()) {
            return completedFuture(history.add(new Entry(clock.nowMicros(), cost - receipt.cost())));
        }
        long at = receipt.stamp().fromMicros();
        int index = history.indexOf(new Entry(at, receipt.cost()));
        history.set(index, new Entry(at, cost));
        return completedFuture(true);
    }

    private void refund(Charge charge, long now) {
        List<Entry> history = history(charge);
        if (charge.spec().algorithm() == Algorithm.TOKEN_BUCKET) {
            history.add(new Entry(now, -charge.cost()));
            return;
        }
        for (long owed = charge.cost(); owed > 0 && !history.isEmpty(); ) {
            Entry newest = history.remove(history.size() - 1);
            if (newest.cost() > owed) {
                history.add(new Entry(newest.timeMicros(), newest.cost() - owed));
            }
            owed -= newest.cost();
        }
    }

    private long available(Charge charge, Limit limit, long at) {
        long window = limit.windowMicros();
        return switch (charge.spec().algorithm()) {
            case SLIDING_WINDOW -> limit.count() - sum(charge, entry -> entry.timeMicros() > at - window);
            case FIXED_WINDOW ->
                limit.count() - sum(charge, entry -> period(window, entry.timeMicros()) == period(window, at));
            case TOKEN_BUCKET -> limit.count() == 0 ? 0 : tokens(history(charge), limit, at);
        };
    }

    private long sum(Charge charge, Predicate<Entry> counts) {
        return history(charge).stream().filter(counts).mapToLong(Entry::cost).sum();
    }

    private static long period(long window, long micros) {
        OffsetDateTime time = Instant.ofEpochSecond(micros / Micros.SECOND).atOffset(ZoneOffset.UTC);
        return window == Limit.MONTH ? time.getYear() * 12L + time.getMonthValue() : micros / window;
    }

    /** Replays the bucket's life, in units of 1 / window of a token. */
    private static long tokens(List<Entry> history, Limit limit, long at) {
        BigInteger unit = BigInteger.valueOf(limit.windowMicros());
        BigInteger full = unit.multiply(BigInteger.valueOf(limit.burst()));
        BigInteger level = full;
        long then = 0;
        for (Entry entry :
                Stream.concat(history.stream(), Stream.of(new Entry(at, 0))).toList()) {
            BigInteger refill =
                    BigInteger.valueOf(entry.timeMicros() - then).multiply(BigInteger.valueOf(limit.count()));
            level = level.add(refill)
                    .min(full)
                    .subtract(unit.multiply(BigInteger.valueOf(entry.cost())))
                    .min(full);
            then = entry.timeMicros();
        }
        return level.subtract(level.mod(unit)).divide(unit).longValueExact();
    }

    private long waitFor(Charge charge, Limit limit, long cost, long now) {
        if (cost > limit.burst()) {
            return Micros.NEVER;
        }
        long low = 0;
        long high = available(charge, limit, now) >= cost ? 0 : Micros.CENTURY;
        while (low < high) {
            long middle = (low + high) / 2;
            if (available(charge, limit, now + middle) >= cost) {
                high = middle;
            } else {
                low = middle + 1;
            }
        }
        return low;
    }

    private List<Entry> history(Charge charge) {
        return histories.computeIfAbsent(charge.counter(), id -> new ArrayList<>());
    }

    @Override
    public CompletableFuture<Void> reset(CounterSpec spec, CounterKey key) {
        histories.remove(new CounterId(spec.id(), key));
        return completedFuture(null);
    }

    @Override
    public void configure(List<CounterSpec> specs) {}
}
