package dev.sluice.engine.decision;

import dev.sluice.rules.limit.CounterId;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.QuotaCalendar;
import java.util.List;
import java.util.Objects;

/**
 * What a request asks of one counter.
 *
 * @param cost the amount to charge
 * @param required the room that must be free for the charge to fit. This is the cost, except that a queued request
 *     also asks about the cost of those before it.
 * @param origin stands for the address that the request came from, which answers for a counter that it creates
 * @param calendar says when the periods of a fixed window start
 */
public record Charge(
        CounterSpec spec,
        CounterKey key,
        List<Limit> limits,
        long cost,
        long required,
        long origin,
        QuotaCalendar calendar) {
    public Charge(CounterSpec spec, CounterKey key, List<Limit> limits, long cost, long required, long origin) {
        this(spec, key, limits, cost, required, origin, QuotaCalendar.DEFAULT);
    }

    public Charge(CounterSpec spec, CounterKey key, List<Limit> limits, long cost) {
        this(spec, key, limits, cost, cost, 0);
    }

    public Charge withKey(CounterKey other) {
        return new Charge(spec, other, limits, cost, required, origin, calendar);
    }

    public Charge withCalendar(QuotaCalendar other) {
        return new Charge(spec, key, limits, cost, required, origin, other);
    }

    public CounterId counter() {
        return new CounterId(spec.id(), key);
    }

    /** The room that one limit must have. A limit is never asked for more than it can hold, unless the cost is more. */
    public long requiredOf(Limit limit) {
        return Math.min(required, Math.max(Math.max(limit.burst(), cost), 1));
    }

    public Charge withLimits(List<Limit> others) {
        return new Charge(spec, key, others, cost, required, origin, calendar);
    }

    public Charge withCost(long amount) {
        return new Charge(spec, key, limits, amount, amount, origin, calendar);
    }

    public Charge requiring(long room) {
        return new Charge(spec, key, limits, cost, room, origin, calendar);
    }

    /** Whether both charges are judged by the same limits of the same version of a rule. */
    public boolean hasRuleOf(Charge other) {
        return Objects.equals(spec, other.spec)
                && Objects.equals(limits, other.limits)
                && Objects.equals(calendar, other.calendar);
    }

    /** Whether both lists ask the same of the same counters. */
    public static boolean askTheSame(List<Charge> some, List<Charge> others) {
        boolean same = some.size() == others.size();
        for (int i = 0; same && i < some.size(); i++) {
            Charge one = some.get(i);
            Charge other = others.get(i);
            same = one.key.equals(other.key)
                    && one.cost == other.cost
                    && one.required == other.required
                    && one.hasRuleOf(other);
        }
        return same;
    }
}
