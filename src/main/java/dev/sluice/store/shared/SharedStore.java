package dev.sluice.store.shared;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.ChargeLists;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Store;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Mode;
import dev.sluice.store.fallback.Fallback;
import dev.sluice.support.time.Clock;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** The store of one node among many. It tries the refusal cache, then the shared counters, then the fallback. */
public final class SharedStore implements Store {
    final SharedCounters counters;
    final RefusalCache refusals;
    final Fallback fallback;
    final WriteBack writeBack;
    final Settlements settlements;

    public SharedStore(SharedCounters counters, Fallback fallback, Clock clock) {
        this.counters = counters;
        this.fallback = fallback;
        this.refusals = new RefusalCache(clock);
        this.writeBack = new WriteBack(counters, fallback, refusals, clock);
        this.settlements = writeBack.settlements;
    }

    @Override
    public CompletableFuture<Decision> decide(List<Charge> asked, Mode mode) {
        // Every slot gets an id, so that it can be released even if a call about it is lost.
        List<Charge> charges = mode.charges() && ChargeLists.any(asked, Charge::isSlot)
                ? asked.stream()
                        .map(charge -> charge.isSlot() && charge.holdId() == 0 ? charge.held() : charge)
                        .toList()
                : asked;
        Decision refusal = mode.canRefuse() ? refusals.find(charges) : null;
        return refusal != null ? completedFuture(refusal) : new Transaction(this, charges, mode).run();
    }

    @Override
    public CompletableFuture<Boolean> settle(Charge receipt, long cost) {
        return settlements.settle(receipt, cost);
    }

    @Override
    public CompletableFuture<Optional<Boolean>> settleAtOnce(Charge receipt, long cost) {
        return settlements.settleAtOnce(receipt, cost);
    }

    @Override
    public CompletableFuture<Void> reset(CounterSpec spec, CounterKey key) {
        fallback.reset(spec, key);
        return counters.reset(spec, key).whenComplete((done, failure) -> refusals.forget(spec, key));
    }

    /** Also starts a write-back, because a backlog saved before a restart can be written once its rules are known. */
    @Override
    public void configure(List<CounterSpec> specs) {
        fallback.configure(specs);
        counters.configure(specs);
        writeBack.wake();
    }

    public long cachedRefusals() {
        return refusals.hits();
    }
}
