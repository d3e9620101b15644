package dev.sluice.simulation;

import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Mode;
import dev.sluice.server.cli.replay.Report;
import dev.sluice.store.algorithm.Entry;
import dev.sluice.store.lease.Lender;
import dev.sluice.store.redis.RedisRig;
import dev.sluice.store.shared.Participant;
import dev.sluice.store.shared.SharedCounters;
import dev.sluice.store.shared.StoreUnavailableException;
import dev.sluice.support.time.Clock;
import dev.sluice.support.time.ManualClock;
import dev.sluice.support.time.Micros;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * Carries one node's calls to the real script and back, in simulated time, with delay, spikes and loss. A call that
 * takes too long fails at its deadline, and may still run.
 */
public final class SimulatedNetwork implements SharedCounters, Lender {
    public static final long TIMEOUT = 250 * Micros.MILLI;

    public long oneWayMicros = 300;
    public double faultRate;

    /** Every message is lost. */
    public boolean cut;

    /** Calls fail at once, as they do behind an open circuit breaker. */
    public boolean down;

    /** The write-backs of these charges fail in a way that leaves open whether they ran. */
    public Predicate<Charge> unanswered = charge -> false;

    public long calls;

    private final RedisRig rig;
    private final ManualClock clock;
    private final SplittableRandom random;

    SimulatedNetwork(RedisRig rig, ManualClock clock, long seed) {
        this.rig = rig;
        this.clock = clock;
        this.random = new SplittableRandom(seed);
    }

    private <T> CompletableFuture<T> carry(Supplier<CompletableFuture<T>> call) {
        if (down) {
            return failedFuture(new StoreUnavailableException());
        }
        calls++;
        CompletableFuture<T> answer = new CompletableFuture<>();
        Clock.Timer deadline = clock.schedule(
                TIMEOUT, () -> answer.completeExceptionally(new StoreUnavailableException("timed out", true)));
        travel(() -> {
            rig.setTime(clock.nowMicros());
            T result = call.get().join();
            travel(() -> {
                deadline.cancel();
                answer.complete(result);
            });
        });
        return answer;
    }

    private void travel(Runnable arrival) {
        if (!cut && !down && random.nextDouble() >= faultRate) {
            long spike = random.nextDouble() < 3 * faultRate ? random.nextLong(2 * TIMEOUT) : 0;
            clock.schedule(oneWayMicros + random.nextLong(200) + spike, arrival);
        }
    }

    @Override
    public List<Participant> participants(List<Charge> charges, Mode asked) {
        Participant real = rig.counters().participants(charges, asked).get(0);
        return List.of(new Participant() {
            @Override
            public List<Charge> charges() {
                return charges;
            }

            @Override
            public CompletableFuture<Decision> decide(Mode mode) {
                return carry(() -> real.decide(mode));
            }

            @Override
            public CompletableFuture<?> rollBack(Decision result) {
                return carry(() -> real.rollBack(result).thenApply(done -> true));
            }
        });
    }

    @Override
    public CompletableFuture<Boolean> settle(Charge receipt, long cost) {
        return carry(() -> rig.counters().settle(receipt, cost));
    }

    @Override
    public CompletableFuture<Long> backfill(Charge charge, List<Entry> entries, long id) {
        return unanswered.test(charge)
                ? failedFuture(new StoreUnavailableException("timed out", true))
                : carry(() -> rig.counters().backfill(charge, entries, id));
    }

    @Override
    public CompletableFuture<Grant> renew(Charge charge, Report report) {
        return carry(() -> rig.lender().renew(charge, report));
    }

    @Override
    public CompletableFuture<Void> reset(CounterSpec spec, CounterKey key) {
        return carry(() -> rig.counters().reset(spec, key));
    }

    @Override
    public void configure(List<CounterSpec> specs) {}
}
