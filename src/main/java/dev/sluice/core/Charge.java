package dev.sluice.core;

import java.util.List;
import java.util.Objects;

/**
 * One counter's part in a decision: what is asked of it and, once a store has decided, what it read there.
 *
 * <p>The store writes its readings here so that deciding allocates nothing. A charge belongs to one decision at a time.
 */
public final class Charge {
    private static final int FIELDS = 3;

    private final CounterSpec spec;
    private final String key;
    private final long cost;
    private final long[] readings;
    private List<Limit> limits;

    public Charge(CounterSpec spec, String key, List<Limit> limits, long cost) {
        this.spec = spec;
        this.key = key;
        this.limits = limits;
        this.cost = cost;
        this.readings = new long[limits.size() * FIELDS];
    }

    public CounterSpec spec() {
        return spec;
    }

    /** Tells this counter from the others of its spec. */
    public String key() {
        return key;
    }

    public CounterId counter() {
        return new CounterId(spec, key);
    }

    public long cost() {
        return cost;
    }

    public List<Limit> limits() {
        return limits;
    }

    /** Puts other limits in force for this decision, at most as many: a node's share of them, or none. */
    public void holdTo(List<Limit> others) {
        limits = others;
    }

    /** The same question and readings, for another decision. */
    public Charge copy() {
        Charge copy = new Charge(spec, key, limits, cost);
        copy.readAs(this, 0);
        return copy;
    }

    /** Whether both lists ask the same of the same counters. */
    public static boolean askTheSame(List<Charge> some, List<Charge> others) {
        boolean same = some.size() == others.size();
        for (int i = 0; same && i < some.size(); i++) {
            Charge one = some.get(i);
            Charge other = others.get(i);
            same = one.cost == other.cost && one.key.equals(other.key) && one.hasRuleOf(other);
        }
        return same;
    }

    /** Whether both are judged by the same limits of the same version of a rule. */
    public boolean hasRuleOf(Charge other) {
        return Objects.equals(spec, other.spec) && Objects.equals(limits, other.limits);
    }

    /** Takes over the readings that a like charge got some time ago. */
    public void readAs(Charge earlier, long ageMicros) {
        for (int i = 0; i < limits.size(); i++) {
            long wait = earlier.waitMicros(i);
            read(
                    i,
                    earlier.remaining(i),
                    Math.max(0, earlier.resetMicros(i) - ageMicros),
                    wait == Micros.NEVER ? wait : Math.max(0, wait - ageMicros));
        }
    }

    /** Records what one limit has left, how long until it has more, and how long until the cost fits (0 if it does). */
    public void read(int limit, long remaining, long resetMicros, long waitMicros) {
        readings[limit * FIELDS] = Math.max(0, remaining);
        readings[limit * FIELDS + 1] = resetMicros;
        readings[limit * FIELDS + 2] = waitMicros;
    }

    public long remaining(int limit) {
        return readings[limit * FIELDS];
    }

    public long resetMicros(int limit) {
        return readings[limit * FIELDS + 1];
    }

    public long waitMicros(int limit) {
        return readings[limit * FIELDS + 2];
    }

    /** How long until the cost fits every limit: 0 if it does, {@link Micros#NEVER} if it cannot. */
    public long waitMicros() {
        long wait = 0;
        for (int i = 0; i < limits.size(); i++) {
            wait = Math.max(wait, waitMicros(i));
        }
        return wait;
    }
}
