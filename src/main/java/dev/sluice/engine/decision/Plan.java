package dev.sluice.engine.decision;

import static java.util.Objects.requireNonNull;

import dev.sluice.rules.Rule;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.request.Request;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * A rule together with everything needed to decide requests under it. Plans are made when the rules are loaded. Each
 * layer attaches its own {@link Part}, such as the rule's counter table or statistics, so that a decision needs no
 * look-up by name.
 */
public final class Plan {
    /** A value that one layer derives from each plan. It is created on first use, so an idle rule costs little. */
    public static final class Part<T> {
        private final Function<Plan, T> make;

        /** Threads that race may each call {@code make}, and one of the results is then kept. */
        public Part(Function<Plan, T> make) {
            this.make = make;
        }

        @SuppressWarnings("unchecked") // Only this part stores the value that is bound to it, so it is a T.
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
    /** Maps each of the rule's limit lists to the limits that this node enforces. It is empty if they do not differ. */
    private final IdentityHashMap<List<Limit>, List<Limit>> enforced = new IdentityHashMap<>(0);

    /** The demand of a request that no override matches, which such requests share. */
    final @Nullable Demand usual;

    private volatile @Nullable Bound parts;

    /**
     * Creates the plan for a rule.
     *
     * @param share the fraction of each limit that this node enforces. A ban keeps its whole limit, because a smaller
     *     one would ban clients too early.
     * @param earlier the rule's previous plan, if any. If that had a longer slot timeout, the new plan keeps it.
     */
    public Plan(Rule rule, double share, @Nullable Plan earlier) {
        CounterSpec own = rule.spec();
        boolean keepsTimeout = earlier != null
                && own.sharing().slots()
                && earlier.spec.id().equals(own.id())
                && earlier.spec.outlasts(own);
        this.rule = rule;
        this.spec = keepsTimeout ? own.withWindows(requireNonNull(earlier).spec.windows(), false) : own;
        this.retentionMicros = spec.retentionMicros();
        if (keepsTimeout || (share < 1 && !spec.sharing().ban())) {
            UnaryOperator<Limit> adjust =
                    limit -> (keepsTimeout ? new Limit(limit.count(), retentionMicros) : limit).scaled(share);
            for (List<Limit> limits : rule.terms().limits().values().toList()) {
                enforced.put(limits, limits.stream().map(adjust).toList());
            }
        }
        this.usual = Demand.of(this, Request.EMPTY, null);
    }

    /** Creates a plan for internal counters, which belong to no rule. */
    public Plan(CounterSpec spec) {
        this.rule = null;
        this.usual = null;
        this.retentionMicros = spec.retentionMicros();
        this.spec = spec;
    }

    public Rule rule() {
        return requireNonNull(rule);
    }

    /** The limits that this node applies to a request. A call that cannot be priced has a budget of 0. */
    public List<Limit> limitsFor(Request request) {
        List<Limit> limits = rule().terms().limits().valueFor(request);
        if (rule().metering().lacksPrice(request) && !limits.isEmpty()) {
            return List.of(new Limit(0, limits.get(0).windowMicros()));
        }
        return enforced.isEmpty() ? limits : requireNonNull(enforced.get(limits));
    }

    /** Whether the rule corrects its charges once their requests have ended. */
    public boolean settlesLater() {
        return rule != null && rule.metering().settlesLater();
    }

    /** Whether the rule has {@code limits: auto}. */
    public boolean isAuto() {
        return rule != null && rule.metering().auto();
    }

    /** Returns the spec's retention, which is cached here because a decision reads it several times. */
    public long retentionMicros() {
        return retentionMicros;
    }

    public CounterSpec spec() {
        return spec;
    }
}
