package dev.sluice.engine.auto;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.ChargeLists;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Plan;
import dev.sluice.engine.decision.Store;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.rules.Response;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Mode;
import dev.sluice.support.tasks.Futures;
import dev.sluice.support.time.Clock;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.ToIntFunction;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Decides the charges of automatic limits on this node, and passes all others on to the real store. Automatic slots are
 * taken first and given back if the store refuses, so a request is still charged to all its counters or to none.
 */
public final class AutoStore implements Store {
    private final Store store;
    private final ToIntFunction<Charge> waiting;
    private final Consumer<Charge> onFreed;
    private final Map<String, AutoLimit> bySpec = new ConcurrentHashMap<>();
    private final Plan.Part<AutoLimit> limits;

    /**
     * @param waiting tells how many requests are waiting for a charge's counter
     * @param onFreed is called whenever an automatic slot has been given back
     */
    public AutoStore(Store store, Clock clock, ToIntFunction<Charge> waiting, Consumer<Charge> onFreed) {
        this.store = store;
        this.waiting = waiting;
        this.onFreed = onFreed;
        this.limits = new Plan.Part<>(plan -> bySpec.computeIfAbsent(plan.spec().id(), id -> new AutoLimit(clock)));
    }

    /** Returns the limit of a rule with {@code limits: auto}. It is the same one after an edit of the rule. */
    public AutoLimit of(Plan plan) {
        return limits.of(plan);
    }

    @Override
    public CompletableFuture<Decision> decide(List<Charge> charges, Mode mode) {
        if (!ChargeLists.any(charges, Charge::isAuto)) {
            return store.decide(charges, mode);
        }
        Split split = new Split(charges, mode);
        return split.others.isEmpty()
                ? completedFuture(split.join(Decision.UNLIMITED))
                : Futures.start(() -> store.decide(split.others, split.mode))
                        .whenComplete((decision, failure) -> {
                            if (failure != null) {
                                split.cancel();
                            }
                        })
                        .thenApply(split::join);
    }

    /** One request's charges, of which the automatic ones have been decided. */
    private final class Split {
        final List<Charge> all;
        final List<Charge> others;

        /** The mode for the other charges, which are only looked at if an automatic limit has no room. */
        Mode mode;

        Split(List<Charge> charges, Mode asked) {
            all = new ArrayList<>(charges);
            others = new ArrayList<>(charges.size() - 1);
            mode = asked;
            for (int i = 0; i < all.size(); i++) {
                Charge charge = all.get(i);
                if (charge.isAuto()) {
                    all.set(i, of(charge.plan()).decide(charge, mode == Mode.CONSUME, waiting.applyAsInt(charge)));
                    mode = all.get(i).waitMicros() > 0 ? Mode.PEEK : mode;
                } else {
                    others.add(charge);
                }
            }
        }

        Decision join(Decision ofOthers) {
            boolean admitted =
                    ofOthers.allowed() && !ChargeLists.any(all, charge -> charge.isAuto() && charge.waitMicros() > 0);
            if (!admitted) {
                cancel();
            }
            if (ofOthers.failed()) {
                return ofOthers;
            }
            for (int i = 0, next = 0; i < all.size(); i++) {
                if (!all.get(i).isAuto()) {
                    all.set(i, ofOthers.receipts().get(next++));
                }
            }
            return new Decision(admitted ? Verdict.ADMITTED : Verdict.REFUSED, all, List.of(), null, ofOthers.local());
        }

        void cancel() {
            for (int i = 0; i < all.size(); i++) {
                if (all.get(i).isAuto() && all.get(i).isCharged()) {
                    AutoStore.this.cancel(all.get(i));
                    all.set(i, all.get(i).withoutAnswer());
                }
            }
        }
    }

    /** Gives back the slot of a request that never reached the backend. */
    private void cancel(Charge receipt) {
        of(receipt.plan()).cancel();
        onFreed.accept(receipt);
    }

    /** Gives back the slot of a request that has ended. The response is null if there was none. */
    public void end(Charge receipt, @Nullable Response response) {
        of(receipt.plan()).end(receipt, response != null && response.status() < 500);
        onFreed.accept(receipt);
    }

    /** An automatic slot has no cost, so it is settled only to cancel it. One that was used goes to {@link #end}. */
    @Override
    public CompletableFuture<Boolean> settle(Charge receipt, long cost) {
        if (!receipt.isAuto()) {
            return store.settle(receipt, cost);
        }
        cancel(receipt);
        return completedFuture(true);
    }

    @Override
    public CompletableFuture<Optional<Boolean>> settleAtOnce(Charge receipt, long cost) {
        return store.settleAtOnce(receipt, cost);
    }

    @Override
    public CompletableFuture<Void> reset(CounterSpec spec, CounterKey key) {
        return store.reset(spec, key);
    }

    @Override
    public void configure(List<CounterSpec> specs) {
        bySpec.keySet().retainAll(specs.stream().map(CounterSpec::id).collect(Collectors.toSet()));
        store.configure(specs);
    }
}
