package dev.sluice.engine.decision;

import static java.util.Objects.requireNonNull;

import dev.sluice.rules.Rule;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.request.Request;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A rule, bound to everything that deciding by it needs. Plans are made when the rules are loaded. Each layer keeps its own
 * {@link Part} here, such as the rule's table of counters or its statistics, so a decision looks nothing up by name.
 */
public final class Plan {
    /** Something that one layer derives from each plan. It is made at the plan's first use, so an idle rule costs little. */
    public static final class Part<T> {
        private final Function<Plan, T> make;

        /** Threads that race may each call {@code make}, and one of the results is then kept. */
        public Part(Function<Plan, T> make) {
            this.make = make;
        }

        @SuppressWarnings("unchecked") // Only this part binds a value to itself.
        public T of(Plan plan) {
            for (Bound bound = plan.parts; bound != null; bound = bound.next()) {
                if (bound.part() == this) {
                    return (T) bound.value();
                }
            }
            T value = make.apply(plan);
            plan.parts = new Bound(this, value, plan.parts);
            return value;
        }
    }

    private record Bound(
            Part<?> part, Object value, @Nullable Bound next) {}

    private final @Nullable Rule rule;
    private final CounterSpec spec;
    private final long retentionMicros;
    /** For each of the rule's lists of limits, those that this node enforces. It is empty if they are the same. */
    private final IdentityHashMap<List<Limit>, List<Limit>> enforced = new IdentityHashMap<>(0);

    /** What the rule asks of a request that no override matches. */
    final @Nullable Demand usual;

    private volatile @Nullable Bound parts;

    /**
     * Binds a rule.
     *
     * @param share the part of each limit that this node enforces. A ban keeps its whole limit, or it would ban clients who have not earned it.
     * @param earlier if this plan of the same rule kept its slots for longer, the new one does so too
     */
    public Plan(Rule rule, double share, @Nullable Plan earlier) {
        CounterSpec own = rule.spec();
        boolean keepsTimeout = earlier != null
                && own.sharing().slots()
                && earlier.spec.id().equals(own.id())
                && earlier.spec.outlasts(own);
        this.rule = rule;
        this.spec = keepsTimeout ? own.withWindows(requireNonNull(earlier).spec.windows(), false) : own;
        if (keepsTimeout || (share < 1 && !spec.sharing().ban())) {
            rule.terms()
                    .limits()
                    .values()
                    .forEach(limits -> enforced.put(
                            limits,
                            limits.stream()
                                    .map(limit -> (keepsTimeout
                                                    ? new Limit(limit.count(), spec.retentionMicros())
                                                    : limit)
                                            .scaled(share))
                                    .toList()));
        }
        this.retentionMicros = spec.retentionMicros();
        this.usual = Demand.of(this, Request.EMPTY, null);
    }

    /** A plan for counters that no rule has, which a store keeps for a purpose of its own. */
    public Plan(CounterSpec spec) {
        this.rule = null;
        this.usual = null;
        this.retentionMicros = spec.retentionMicros();
        this.spec = spec;
    }

    public Rule rule() {
        return requireNonNull(rule);
    }

    /** The limits that this node applies to a request. */
    public List<Limit> limitsFor(Request request) {
        List<Limit> limits = rule().terms().limits().valueFor(request);
        return enforced.isEmpty() ? limits : requireNonNull(enforced.get(limits));
    }

    /** Whether the rule corrects its charges once their requests have ended. */
    public boolean settlesLater() {
        return rule != null && rule.metering().settlesLater();
    }

    /** The spec's own figure, which a decision asks for several times. */
    public long retentionMicros() {
        return retentionMicros;
    }

    public CounterSpec spec() {
        return spec;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Plan plan && Objects.equals(rule, plan.rule) && spec.equals(plan.spec);
    }

    @Override
    public int hashCode() {
        return spec.id().hashCode();
    }
}
