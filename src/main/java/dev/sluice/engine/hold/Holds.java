package dev.sluice.engine.hold;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.engine.auto.AutoStore;
import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Plan;
import dev.sluice.rules.Response;
import dev.sluice.support.tasks.Futures;
import dev.sluice.support.time.Clock;
import java.lang.ref.WeakReference;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.ObjLongConsumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Opens a {@link Hold} for each request that ends in this process, and issues and settles permits for requests that end
 * elsewhere.
 */
public final class Holds {
    /** What became of a settlement. */
    public enum Settled {
        YES,
        /** The permit was used before, has expired, or was never issued. */
        NO,
        /** The store is unavailable, so the caller should try again. */
        UNAVAILABLE
    }

    final AutoStore store;
    final Set<WeakReference<Hold>> withSlots = ConcurrentHashMap.newKeySet();
    volatile boolean closed;
    private final Clock clock;
    private final SlotHolders holders;
    private final Function<String, @Nullable Plan> plans;
    private final ObjLongConsumer<Charge> onSettled;

    /**
     * Creates the holds of one limiter.
     *
     * @param plans finds a current rule's plan by the rule's name
     * @param onSettled is called with each charge that a settlement may have changed, and with its new cost
     */
    public Holds(
            AutoStore store,
            Clock clock,
            SlotHolders holders,
            Function<String, @Nullable Plan> plans,
            ObjLongConsumer<Charge> onSettled) {
        this.holders = holders;
        this.store = store;
        this.clock = clock;
        this.plans = plans;
        this.onSettled = onSettled;
    }

    /** Holds the charges of an admitted request that ends in this process. Its slots are renewed until it ends. */
    public Hold open(Decision decision) {
        Hold hold = new Hold(charges(decision), this);
        decision.receipts().forEach(this::onTaken);
        hold.keepSlots();
        return hold;
    }

    void onTaken(Charge receipt) {
        // Nobody waits for an open limit, and the slots that it gave are soon gone once it closes.
        if (receipt.isSlot()
                && receipt.isCharged()
                && !(receipt.isAuto() && store.of(receipt.plan()).isOpen())) {
            holders.add(receipt, clock.nowMicros());
        }
    }

    Clock.Timer scheduleRenewal(WeakReference<Hold> handle, long micros) {
        withSlots.add(handle);
        return clock.schedule(
                micros,
                () -> Optional.ofNullable(handle.get()).ifPresentOrElse(Hold::renew, () -> withSlots.remove(handle)));
    }

    private Stream<Hold> holdsWithSlots() {
        return withSlots.stream().flatMap(handle -> Stream.ofNullable(handle.get()));
    }

    /** After an edit of the rules, renews at once each slot whose timeout has changed. */
    public void followRules() {
        holdsWithSlots().filter(Hold::hasAnotherTimeout).forEach(Hold::renew);
    }

    /**
     * Binds the charge to the current version of its rule. A store drops any history older than the windows of the rule
     * that it is given, so an outdated rule could lose charges that still count. An automatic slot stays with the limit
     * that gave it.
     */
    Charge inForce(Charge charge) {
        Plan plan = plans.apply(charge.rule().name());
        boolean sameCounter = plan != null
                && !charge.isAuto()
                && plan.spec().id().equals(charge.spec().id())
                && plan.spec().retentionMicros() > 0;
        return sameCounter ? charge.withPlan(requireNonNull(plan)) : charge;
    }

    /** Encodes the shared slots that this process holds, so that {@link #releaseSlots} can free them after a crash. */
    public String openSlots() {
        return holdsWithSlots().map(hold -> PermitToken.write(hold.slots())).collect(Collectors.joining("\n"));
    }

    /** Gives back the slots of an earlier process, whose requests ended with it. */
    public void releaseSlots(String saved) {
        saved.lines()
                .flatMap(line -> Stream.ofNullable(PermitToken.read(line, plans)))
                .forEach(slots -> {
                    var unused = new Hold(slots, this).release();
                });
    }

    /** Stops renewing slots, because the clock's timers may outlive the limiter. */
    public void close() {
        closed = true;
    }

    /** Takes back the charges of a request whose caller has hung up. */
    public void cancel(Decision decision) {
        var unused = new Hold(charges(decision), this).cancel();
    }

    /** The permit for an admitted request whose charges the store keeps open. Any node that shares the store can settle it. */
    public String permit(Decision decision) {
        decision.receipts().forEach(this::onTaken);
        return PermitToken.write(charges(decision));
    }

    private static List<Hold.Open> charges(Decision decision) {
        return decision.charged().stream().map(Hold.Open::of).toList();
    }

    /** Settles a permit. The cost and the status are null if the caller does not know them. */
    public CompletableFuture<Settled> settle(String permit, @Nullable Long cost, @Nullable Integer status) {
        List<Hold.Open> charges = PermitToken.read(permit, plans);
        if (charges == null) {
            return completedFuture(Settled.NO);
        }
        Response response = Response.of(status);
        Stream<CompletableFuture<Optional<Boolean>>> asked = charges.stream()
                .map(charge -> announcing(charge.receipt(), charge.finalCost(cost, response), store::settleAtOnce));
        return Futures.results(asked).thenApply(answers -> {
            // If the settlement changes any cost, at least one of those changes must have taken effect.
            boolean anyChanges = charges.stream().anyMatch(charge -> charge.changes(cost, response));
            boolean settled = false;
            for (int i = 0; i < answers.size(); i++) {
                Optional<Boolean> answer = answers.get(i);
                if (answer.isEmpty()) {
                    return Settled.UNAVAILABLE;
                }
                settled |= answer.get() && (!anyChanges || charges.get(i).changes(cost, response));
            }
            return settled ? Settled.YES : Settled.NO;
        });
    }

    CompletableFuture<Boolean> correct(Charge receipt, long cost) {
        return announcing(receipt, cost, store::settle);
    }

    void endAuto(Charge receipt, @Nullable Response response) {
        holders.remove(receipt);
        store.end(receipt, response);
    }

    private <T> CompletableFuture<T> announcing(
            Charge receipt, long cost, BiFunction<Charge, Long, CompletableFuture<T>> settlement) {
        if (receipt.isSlot()) {
            holders.remove(receipt);
        }
        Charge current = inForce(receipt);
        return settlement.apply(current, cost).whenComplete((changed, failure) -> onSettled.accept(current, cost));
    }
}
