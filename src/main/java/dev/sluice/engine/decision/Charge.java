package dev.sluice.engine.decision;

import static java.util.Objects.requireNonNull;

import dev.sluice.rules.Rule;
import dev.sluice.rules.limit.CounterId;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.KeyHasher;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.QuotaCalendar;
import dev.sluice.rules.request.Address;
import dev.sluice.rules.request.Request;
import dev.sluice.support.io.Hashes;
import dev.sluice.support.time.Micros;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A request's demand on one counter, together with the answer once a {@link Store} has decided it. A store decides a
 * list of charges at a time. A charge that has its answer is called a receipt.
 *
 * <p>A charge belongs to one decision, so the deciding thread may write the answer into it without locking. A store
 * that is given a receipt writes the new answer into a copy, so receipts can be kept and shared. The {@code with}
 * methods also return copies, which keep the answer, except for {@link #withoutAnswer}.
 */
public final class Charge implements Cloneable {
    /** Stands in for the time of a charge when nothing was charged. */
    public static final long NOT_CHARGED = Long.MIN_VALUE;

    private Demand demand;
    private Request request;
    private final long keyHigh;
    private final long keyLow;

    // These four fields hold the tightest reading: that of the limit with the longest wait, or else the least room.
    private @Nullable Limit tightest;
    private long available;
    private long resetMicros;
    private long waitMicros;

    /** Every reading, if there are several. */
    private @Nullable List<Reading> several;

    private long chargedMicros = NOT_CHARGED;

    /** The store's stamp. It is null if nothing was charged, or if the store set only {@code chargedMicros}. */
    private @Nullable Stamp stamp;

    private Charge(Demand demand, Request request, long keyHigh, long keyLow) {
        this.demand = demand;
        this.request = request;
        this.keyHigh = keyHigh;
        this.keyLow = keyLow;
    }

    /** Creates a charge that does not belong to a request. */
    public Charge(Plan plan, CounterKey key, List<Limit> limits, long cost) {
        this(new Demand(plan, limits, cost, cost, QuotaCalendar.DEFAULT, 0), Request.EMPTY, key.high(), key.low());
    }

    /** Creates a charge that belongs to neither a request nor a rule. */
    public Charge(CounterSpec spec, CounterKey key, List<Limit> limits, long cost) {
        this(new Plan(spec), key, limits, cost);
    }

    /** Creates the plan's charge for a request, whose tier must already be resolved. */
    public static Charge of(Plan plan, Request request) {
        Demand demand = Demand.of(plan, request, plan.usual);
        KeyHasher key = plan.rule().per().hash(request);
        return new Charge(demand, request, key.high(), key.low());
    }

    public Plan plan() {
        return demand.plan();
    }

    public Request request() {
        return request;
    }

    public CounterKey key() {
        return new CounterKey(keyHigh, keyLow);
    }

    public long keyHigh() {
        return keyHigh;
    }

    public long keyLow() {
        return keyLow;
    }

    public List<Limit> limits() {
        return demand.limits();
    }

    public long cost() {
        return demand.cost();
    }

    public long required() {
        return demand.required();
    }

    public QuotaCalendar calendar() {
        return demand.calendar();
    }

    public long holdId() {
        return demand.holdId();
    }

    public CounterSpec spec() {
        return plan().spec();
    }

    public Rule rule() {
        return plan().rule();
    }

    public CounterId counter() {
        return new CounterId(spec().id(), key());
    }

    /** Compares the two charges' counters in a fixed total order. */
    public boolean comesBefore(Charge other) {
        return keyHigh != other.keyHigh
                ? keyHigh < other.keyHigh
                : keyLow != other.keyLow
                        ? keyLow < other.keyLow
                        : spec().id().compareTo(other.spec().id()) < 0;
    }

    /** Identifies the request's source address, so that flood control can attribute new counters to it. */
    public long origin() {
        Address address = request.address();
        return address == null ? 0 : address.site();
    }

    /** Identifies the client by its name, or else by its address, so that queues can let clients take turns. */
    public CounterKey sender() {
        String name = request.get(Request.CLIENT);
        Address address = request.address();
        if (name != null || address == null) {
            return CounterKey.of(name == null ? "" : name);
        }
        // A key's hash code comes from its first half, which is the same for all IPv4 addresses.
        Address own = address.subscriber();
        return new CounterKey(own.high() ^ own.low(), own.high());
    }

    /** Whether this charge can refuse the request. */
    public boolean isEnforced() {
        return !spec().shadow() && !limits().isEmpty();
    }

    public boolean isSlot() {
        return spec().sharing().slots();
    }

    public boolean isAuto() {
        return plan().isAuto();
    }

    /** Whether the rule is a ban. A ban's charge costs nothing, and only checks that its counter has room left. */
    public boolean isBan() {
        return spec().sharing().ban();
    }

    /** Whether the rule corrects this charge once its request has ended. */
    public boolean settlesLater() {
        return plan().settlesLater() && isEnforced();
    }

    /** Whether a request that this charge refuses may wait in its rule's queue. */
    public boolean hasQueue() {
        return rule().refusal().queue() != null && isEnforced();
    }

    /**
     * Returns the room that must be free under one limit. This is capped at the limit's burst, unless the cost itself
     * is greater.
     */
    public long requiredOf(Limit limit) {
        return Math.min(required(), Math.max(Math.max(limit.burst(), cost()), 1));
    }

    private Charge with(Plan plan, List<Limit> limits, long cost, long required, QuotaCalendar calendar, long holdId) {
        Charge copy = copy();
        copy.demand = new Demand(plan, limits, cost, required, calendar, holdId);
        return copy;
    }

    private Charge copy() {
        try {
            return (Charge) clone();
        } catch (CloneNotSupportedException e) {
            throw new AssertionError(e);
        }
    }

    /** Returns an unanswered copy of this charge for another counter of the same rule. */
    public Charge onKey(CounterKey other) {
        return new Charge(demand, request, other.high(), other.low());
    }

    public Charge withPlan(Plan other) {
        return with(other, limits(), cost(), required(), calendar(), holdId());
    }

    public Charge withCalendar(QuotaCalendar other) {
        return with(plan(), limits(), cost(), required(), other, holdId());
    }

    public Charge withLimits(List<Limit> others) {
        return with(plan(), others, cost(), required(), calendar(), holdId());
    }

    public Charge withCost(long amount) {
        return with(plan(), limits(), amount, amount, calendar(), holdId());
    }

    public Charge requiring(long room) {
        return with(plan(), limits(), cost(), room, calendar(), holdId());
    }

    public Charge withHold(long id) {
        return with(plan(), limits(), cost(), required(), calendar(), id);
    }

    /** Returns a copy with a new random hold id. */
    public Charge held() {
        return withHold(ThreadLocalRandom.current().nextLong() | Long.MIN_VALUE);
    }

    /**
     * Returns a copy without the request, whose attributes can be large. Use it for a charge that outlives its request.
     */
    public Charge withoutRequest() {
        Charge copy = copy();
        copy.request = Request.EMPTY;
        return copy;
    }

    /** Returns a charge for the same request on an internal counter, such as a hold's marker or an estimate. */
    public Charge on(Plan other, CounterKey key, List<Limit> limits, long cost, long required) {
        return new Charge(new Demand(other, limits, cost, required, calendar(), 0), request, key.high(), key.low());
    }

    /**
     * Returns the id under which the store keeps the hold. It is a hash of the hold id and the cost, so a permit with
     * an altered cost matches nothing. It is never negative, because the Memcached format uses the sign to tell an id
     * from a time.
     */
    public long storedId() {
        byte[] both = ByteBuffer.allocate(2 * Long.BYTES)
                .putLong(holdId())
                .putLong(cost())
                .array();
        return ByteBuffer.wrap(Hashes.sha256(both)).getLong() & Long.MAX_VALUE;
    }

    /** Whether both charges are judged by the same limits of the same version of a rule. */
    public boolean hasRuleOf(Charge other) {
        return spec().equals(other.spec())
                && limits().equals(other.limits())
                && calendar().equals(other.calendar());
    }

    /** Clears the answer. {@code micros} is the time at which the charge was made, or {@link #NOT_CHARGED}. */
    public void beginAnswer(long micros) {
        chargedMicros = micros;
        waitMicros = 0;
        stamp = null;
        tightest = null;
        several = null;
    }

    /** Adds one limit's {@link Reading} to the answer. */
    public void addReading(Limit limit, long nowAvailable, long reset, long wait) {
        if (tightest != null) {
            several = several == null ? new ArrayList<>(readings()) : several;
            several.add(new Reading(limit, nowAvailable, reset, wait));
        }
        if (tightest == null || isLooserThan(Math.max(0, nowAvailable) / Math.max(1, cost()), reset, wait)) {
            tightest = limit;
            available = nowAvailable;
            resetMicros = reset;
            waitMicros = wait;
        }
    }

    private boolean isLooserThan(long theirRequestsLeft, long reset, long wait) {
        return wait != waitMicros
                ? wait > waitMicros
                : theirRequestsLeft != requestsLeft() ? theirRequestsLeft < requestsLeft() : reset > resetMicros;
    }

    private long requestsLeft() {
        return Math.max(0, available) / Math.max(1, cost());
    }

    boolean isTighterThan(Charge other) {
        return other.isLooserThan(requestsLeft(), resetMicros, waitMicros);
    }

    /** A copy with this answer. The stamp is null if nothing was charged. */
    public Charge answered(List<Reading> readings, @Nullable Stamp at) {
        Charge receipt = copy();
        receipt.beginAnswer(at == null ? NOT_CHARGED : at.fromMicros());
        receipt.stamp = at;
        for (Reading reading : readings) {
            receipt.addReading(reading.limit(), reading.available(), reading.resetMicros(), reading.waitMicros());
        }
        return receipt;
    }

    public Charge withoutAnswer() {
        return answered(List.of(), null);
    }

    /** Keeps a ban or an automatic limit out of the headers unless it refused, because neither is a client's quota. */
    public void hideUnlessRefusing() {
        if (waitMicros == 0 && isBan()) {
            beginAnswer(NOT_CHARGED);
        } else if (waitMicros == 0 && isAuto()) {
            tightest = null;
        }
    }

    /** Returns a copy with each reading changed, and marked as not charged. */
    public Charge reread(UnaryOperator<Reading> change) {
        return answered(readings().stream().map(change).toList(), null);
    }

    /** Returns the receipt as it would be after a rollback of its charge, if one was made. */
    public Charge takenBack() {
        return isCharged() ? reread(reading -> reading.without(cost())) : this;
    }

    public boolean isCharged() {
        return chargedMicros != NOT_CHARGED;
    }

    /** Returns the stamp by which a settlement finds the charge in the store, or null if nothing was charged. */
    public @Nullable Stamp stamp() {
        return stamp == null && isCharged() ? Stamp.at(chargedMicros) : stamp;
    }

    /**
     * Returns how many limits were applied. It is 0 before the answer, for a rule that was skipped during an outage,
     * and after {@link #hideUnlessRefusing} has hidden the readings.
     */
    public int readingCount() {
        return several != null ? several.size() : tightest == null ? 0 : 1;
    }

    public Reading reading(int index) {
        return several == null ? tightest() : several.get(index);
    }

    public List<Reading> readings() {
        return several != null ? several : tightest == null ? List.of() : List.of(tightest());
    }

    /** Returns the reading with the longest wait, or else with the least room. There must be at least one reading. */
    public Reading tightest() {
        return new Reading(requireNonNull(tightest), available, resetMicros, waitMicros);
    }

    /** How long until the charge fits every limit: 0 if it does, and {@link Micros#NEVER} if it never can. */
    public long waitMicros() {
        return waitMicros;
    }

    /** Merges two charges on one counter. */
    Charge and(Charge other) {
        Charge greater = cost() < other.cost() ? other : this;
        List<Limit> all = Stream.concat(limits().stream(), other.limits().stream())
                .distinct()
                .toList();
        return greater.with(plan(), all, greater.cost(), greater.required(), greater.calendar(), holdId());
    }
}
