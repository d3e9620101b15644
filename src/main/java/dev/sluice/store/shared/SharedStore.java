package dev.sluice.store.shared;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Store;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Mode;
import dev.sluice.store.fallback.Fallback;
import dev.sluice.support.time.Clock;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** The store of one node among many. It tries the refusal cache, then the shared counters, then the fallback. */
public final class SharedStore implements Store {
    private final SharedCounters counters;
    private final RefusalCache refusals;
    private final Fallback fallback;
    private final WriteBack writeBack;

    public SharedStore(SharedCounters counters, Fallback fallback, Clock clock) {
        this.counters = counters;
        this.fallback = fallback;
        this.refusals = new RefusalCache(clock);
        this.writeBack = new WriteBack(counters, fallback, refusals, clock);
    }

    @Override
    public CompletableFuture<Decision> decide(List<Charge> asked, Mode mode) {
        // Every slot gets an id, so that it can be released even if a call about it is lost.
        List<Charge> charges = mode.charges() && Charge.any(asked, Charge::isSlot)
                ? asked.stream()
                        .map(charge -> charge.isSlot() && charge.holdId() == 0 ? charge.held() : charge)
                        .toList()
                : asked;
        Decision refusal = mode.canRefuse() ? refusals.find(charges) : null;
        if (refusal != null) {
            return completedFuture(refusal);
        }
        Decision overShare = mode.canRefuse() ? fallback.refusalWhileRecovering(charges) : null;
        Transaction transaction = new Transaction(
                charges, counters, overShare == null ? mode : Mode.PEEK, fallback, writeBack.settlements());
        Consumer<Decision> cache = refusals.prepare(charges);
        return transaction.run().thenApply(result -> {
            if (transaction.fellBack()) {
                writeBack.wake();
            }
            if (!mode.canRefuse()) {
                charges.forEach(charge -> refusals.forget(charge.spec(), charge.key()));
            } else if (result.verdict() == Verdict.REFUSED
                    && transaction.isWorthCaching()
                    && !Charge.any(charges, Charge::isSlot)) {
                cache.accept(result);
            }
            return overShare != null && result.allowed()
                    ? overShare.madeLocally()
                    : transaction.fellBack() ? result.madeLocally() : result;
        });
    }

    @Override
    public CompletableFuture<Boolean> settle(Charge receipt, long cost) {
        return writeBack.settlements().settle(receipt, cost);
    }

    @Override
    public CompletableFuture<Optional<Boolean>> settleAtOnce(Charge receipt, long cost) {
        return writeBack.settlements().settleAtOnce(receipt, cost);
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

    void sweep() {
        refusals.sweep();
    }

    void stop() {
        writeBack.stop();
    }

    public long cachedRefusals() {
        return refusals.hits();
    }
}
