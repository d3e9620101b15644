package dev.sluice.store.algorithm;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Stamp;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Limit;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.ToLongFunction;

/**
 * The token buckets of one counter, as they stood at its latest charge: one for each limit that it has met.
 *
 * <p>All of them are charged, whichever limits the request had, so that going back and forth between two overrides
 * gains nothing. A limit that is new to the counter starts from the bucket with the nearest window.
 */
final class TokenBuckets extends CounterState {
    static final TokenBuckets EMPTY = new TokenBuckets(0, new Bucket[0]);

    /** How many buckets are kept beyond those of the latest request. */
    private static final int MAX_OTHERS = 8;

    private final long atMicros;
    private final Bucket[] buckets;

    private TokenBuckets(long atMicros, Bucket[] buckets) {
        this.atMicros = atMicros;
        this.buckets = buckets;
    }

    @Override
    long available(Charge charge, Limit limit, long nowMicros) {
        if (limit.count() == 0 || idle(charge.spec(), nowMicros)) {
            return limit.burst();
        }
        return limit.burst() - bucket(limit).lackAfter(nowMicros - atMicros);
    }

    @Override
    long waitMicros(Charge charge, Limit limit, long cost, long nowMicros) {
        long refilled = bucket(limit).after(nowMicros - atMicros).microsUntil(limit.burst() - cost);
        return Math.min(refilled, atMicros + lifeMicros(charge.spec()) - nowMicros);
    }

    @Override
    CounterState charge(Charge charge, long nowMicros) {
        return plus(charge, limit -> charge.cost(), nowMicros);
    }

    @Override
    CounterState refund(Charge charge, long nowMicros) {
        return plus(charge, limit -> -charge.cost(), nowMicros);
    }

    /**
     * Refunds at most the part of the charge that would not yet have been refilled had nothing been charged since.
     * Otherwise a late refund could erase later charges.
     */
    @Override
    CounterState lower(Charge receipt, Stamp stamp, long amount, long nowMicros) {
        long elapsed = Math.max(0, nowMicros - stamp.fromMicros());
        return plus(
                receipt,
                limit -> -Math.min(amount, new Bucket(limit, lackAtCharge(receipt, limit), 0).lackAfter(elapsed)),
                nowMicros);
    }

    private static long lackAtCharge(Charge receipt, Limit limit) {
        int index = receipt.limits().indexOf(limit);
        return index < 0 ? receipt.cost() : receipt.readings().get(index).used();
    }

    private TokenBuckets plus(Charge charge, ToLongFunction<Limit> costs, long nowMicros) {
        TokenBuckets from = idle(charge.spec(), nowMicros) ? EMPTY : this;
        long elapsed = from == EMPTY ? 0 : nowMicros - atMicros;
        List<Limit> limits = charge.limits();
        List<Bucket> next = new ArrayList<>(limits.size());
        for (Limit limit : limits) {
            next.add(from.bucket(limit).after(elapsed).plus(costs.applyAsLong(limit)));
        }
        for (Bucket other : from.buckets) {
            if (next.size() < limits.size() + MAX_OTHERS && !limits.contains(other.limit())) {
                Bucket refilled = other.after(elapsed);
                long cost = costs.applyAsLong(other.limit());
                next.add(cost <= 0 ? refilled.plus(cost) : refilled.plusAtMostEmpty(cost));
            }
        }
        return new TokenBuckets(nowMicros, next.toArray(Bucket[]::new));
    }

    private Bucket bucket(Limit limit) {
        Bucket nearest = null;
        for (Bucket bucket : buckets) {
            if (bucket.limit().equals(limit)) {
                return bucket;
            }
            if (nearest == null || distance(bucket, limit) < distance(nearest, limit)) {
                nearest = bucket;
            }
        }
        return new Bucket(limit, nearest == null ? 0 : nearest.lackUnder(limit), 0);
    }

    private static long distance(Bucket bucket, Limit limit) {
        return Math.abs(bucket.limit().windowMicros() - limit.windowMicros());
    }

    /** How long after its latest charge the counter matters: the rule's longest window, or until it is full. */
    private long lifeMicros(CounterSpec spec) {
        long life = spec.retentionMicros();
        for (Bucket bucket : buckets) {
            life = Math.max(life, bucket.microsUntil(0));
        }
        return life;
    }

    /**
     * Charges each bucket the deficit that these entries alone would have left by now. That can empty it, but not put
     * it in debt.
     */
    @Override
    public CounterState backfill(Charge charge, List<Entry> entries, long nowMicros) {
        return plus(
                charge,
                limit -> {
                    Bucket alone = new Bucket(limit, 0, 0);
                    long at = entries.get(0).micros();
                    for (Entry entry : entries) {
                        alone = alone.after(entry.micros() - at).plus(entry.cost());
                        at = entry.micros();
                    }
                    return Math.min(alone.lackAfter(nowMicros - at), Math.max(0, available(charge, limit, nowMicros)));
                },
                nowMicros);
    }

    @Override
    public long idleMicros(CounterSpec spec) {
        return buckets.length == 0 ? 0 : atMicros + lifeMicros(spec);
    }

    /** Checks the retention time first, so that most decisions skip the costlier {@link #lifeMicros}. */
    @Override
    public boolean idle(CounterSpec spec, long nowMicros) {
        long elapsed = nowMicros - atMicros;
        return buckets.length == 0 || (elapsed >= spec.retentionMicros() && elapsed >= lifeMicros(spec));
    }

    @Override
    public long bytes() {
        return 48 + 36L * buckets.length;
    }

    @Override
    CounterState withUse(Charge charge, long used, long nowMicros) {
        return new TokenBuckets(nowMicros, new Bucket[] {
            new Bucket(charge.limits().get(0), 0, 0).plus(used)
        });
    }

    @Override
    void write(StateWriter out, long fromMicros, long correctionMicros) {
        out.number(buckets.length == 0 ? 0 : atMicros + correctionMicros).number(buckets.length);
        for (Bucket bucket : buckets) {
            Limit limit = bucket.limit();
            out.number(limit.count())
                    .number(limit.windowMicros())
                    .number(limit.burst())
                    .number(bucket.tokens())
                    .number(bucket.fraction());
        }
    }

    @Override
    public CounterState read(ByteBuffer in, CounterSpec spec, long nowMicros) {
        long at = Math.min(StateReader.micros(in), nowMicros);
        Bucket[] read = new Bucket[StateReader.count(in)];
        for (int i = 0; i < read.length; i++) {
            Limit limit = new Limit(StateReader.number(in), StateReader.number(in), StateReader.number(in));
            if (!limit.isWithin(Limit.MAX_COUNT)) {
                throw new IllegalArgumentException("No rule can have the stored limit");
            }
            read[i] = new Bucket(
                    limit,
                    StateReader.number(in, 0, Bucket.MAX_TOKENS),
                    StateReader.number(in, 0, limit.windowMicros()));
        }
        return new TokenBuckets(at, read);
    }
}
