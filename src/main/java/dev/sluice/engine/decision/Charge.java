package dev.sluice.engine.decision;

import dev.sluice.rules.Rule;
import dev.sluice.rules.Terms;
import dev.sluice.rules.limit.CounterId;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.QuotaCalendar;
import dev.sluice.rules.request.Address;
import dev.sluice.rules.request.Request;
import dev.sluice.support.io.Hashes;
import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What a request asks of one counter. A list of charges is the question that a {@link Store} answers.
 *
 * @param request the request with its tier settled
 * @param limits there are none if the rule leaves the request unlimited
 * @param required the room that must be free for the charge to fit. This is the cost, except that a queued request
 *     also asks about the cost of those before it.
 * @param calendar says when the periods of a fixed window start
 * @param holdId unless it is 0, the store keeps the charge open under this id, and settles it at most once
 */
public record Charge(
        Plan plan,
        Request request,
        CounterKey key,
        List<Limit> limits,
        long cost,
        long required,
        QuotaCalendar calendar,
        long holdId) {
    /** A charge that comes from no rule and no request. */
    public Charge(CounterSpec spec, CounterKey key, List<Limit> limits, long cost) {
        this(new Plan(spec), Request.EMPTY, key, limits, cost, cost, QuotaCalendar.DEFAULT, 0);
    }

    /** What the plan's rule asks of a request. */
    public static Charge of(Plan plan, Request request) {
        Rule rule = plan.rule();
        Terms terms = rule.terms();
        List<Limit> limits = plan.limitsFor(request);
        long own = terms.cost().valueFor(request);
        long cost = own == Rule.CALLERS_COST
                ? request.cost()
                : own == Rule.REPORTED_COST ? rule.metering().estimateFor(request, limits) : own;
        return new Charge(
                plan,
                request,
                rule.per().key(request),
                limits,
                cost,
                own == Rule.REPORTED_COST || rule.metering().isBan() ? 1 : cost,
                terms.resets().valueFor(request).calendarOf(request),
                0);
    }

    public CounterSpec spec() {
        return plan.spec();
    }

    public Rule rule() {
        return plan.rule();
    }

    public CounterId counter() {
        return new CounterId(spec().id(), key);
    }

    /** Stands for the address that the request came from, which answers for a counter that it creates. */
    public long origin() {
        Address address = request.address();
        return address == null ? 0 : address.site();
    }

    /** Whether this charge can refuse the request. */
    public boolean isEnforced() {
        return !spec().shadow() && !limits.isEmpty();
    }

    public boolean isSlot() {
        return spec().sharing().slots();
    }

    /** A ban's charge costs nothing, and only asks whether any room is left. */
    public boolean isBan() {
        return spec().sharing().ban();
    }

    /** Whether the rule corrects this charge once its request has ended. */
    public boolean settlesLater() {
        return plan.settlesLater() && isEnforced();
    }

    /** Whether a request that this charge refuses may wait in its rule's queue. */
    public boolean hasQueue() {
        return rule().refusal().queue() != null && isEnforced();
    }

    /** The room that one limit must have. A limit is never asked for more than it can hold, unless the cost is more. */
    public long requiredOf(Limit limit) {
        return Math.min(required, Math.max(Math.max(limit.burst(), cost), 1));
    }

    public Charge withPlan(Plan other) {
        return new Charge(other, request, key, limits, cost, required, calendar, holdId);
    }

    public Charge withKey(CounterKey other) {
        return new Charge(plan, request, other, limits, cost, required, calendar, holdId);
    }

    public Charge withCalendar(QuotaCalendar other) {
        return new Charge(plan, request, key, limits, cost, required, other, holdId);
    }

    public Charge withLimits(List<Limit> others) {
        return new Charge(plan, request, key, others, cost, required, calendar, holdId);
    }

    public Charge withCost(long amount) {
        return new Charge(plan, request, key, limits, amount, amount, calendar, holdId);
    }

    public Charge requiring(long room) {
        return new Charge(plan, request, key, limits, cost, room, calendar, holdId);
    }

    /** The same request's charge on one of the counters that a store keeps for a purpose of its own. */
    public Charge on(Plan other, List<Limit> others, long amount, long room) {
        return new Charge(other, request, key, others, amount, room, calendar, 0);
    }

    public Charge withHold(long id) {
        return new Charge(plan, request, key, limits, cost, required, calendar, id);
    }

    /**
     * What the store keeps the hold under. It is a hash of the id and the cost, so a permit that claims another cost finds
     * nothing. It is never negative, because Memcached's layout tells it from a time by that.
     */
    public long storedId() {
        byte[] both = ByteBuffer.allocate(2 * Long.BYTES)
                .putLong(holdId)
                .putLong(cost)
                .array();
        return ByteBuffer.wrap(Hashes.sha256(both)).getLong() & Long.MAX_VALUE;
    }

    /** The charge under a new id of its own. */
    public Charge held() {
        return withHold(ThreadLocalRandom.current().nextLong() | Long.MIN_VALUE);
    }

    /** Keep a charge in this form if it is to outlive its request, whose attributes can be long. */
    public Charge withoutRequest() {
        return new Charge(plan, Request.EMPTY, key, limits, cost, required, calendar, holdId);
    }

    /** Whether both charges are judged by the same limits of the same version of a rule. */
    public boolean hasRuleOf(Charge other) {
        return Objects.equals(spec(), other.spec())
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

    /** Whether the test holds for any of the charges. Unlike a stream, this allocates nothing. */
    public static boolean any(List<Charge> charges, Predicate<Charge> test) {
        for (int i = 0; i < charges.size(); i++) {
            if (test.test(charges.get(i))) {
                return true;
            }
        }
        return false;
    }

    /** Merges the charges on each counter into one, which has the greatest cost and the limits of them all. */
    public static List<Charge> oncePerCounter(Stream<Charge> charges) {
        return List.copyOf(
                charges.collect(Collectors.toMap(Charge::counter, charge -> charge, Charge::and, LinkedHashMap::new))
                        .values());
    }

    private Charge and(Charge other) {
        Charge greater = cost < other.cost ? other : this;
        return new Charge(
                plan,
                request,
                key,
                Stream.concat(limits.stream(), other.limits.stream()).distinct().toList(),
                greater.cost,
                greater.required,
                greater.calendar,
                holdId);
    }
}
