package dev.sluice.store.redis;

import dev.sluice.core.Charge;
import dev.sluice.core.Clock;
import dev.sluice.core.CounterSpec;
import dev.sluice.core.ManualClock;
import dev.sluice.core.Micros;
import dev.sluice.core.Mode;
import dev.sluice.core.Verdict;
import dev.sluice.store.shared.Participant;
import dev.sluice.store.shared.SharedCounters;
import dev.sluice.store.shared.StoreUnavailableException;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/**
 * Carries one node's calls to the real script and back, in simulated time, with delay, spikes and loss. A call that
 * takes too long fails at its deadline, and may still run.
 */
final class SimulatedNetwork implements SharedCounters {
    private static final long TIMEOUT = 250 * Micros.MILLI;

    private final RedisRig rig;
    private final ManualClock clock;
    private final SplittableRandom random;
    long oneWayMicros = 300;
    double faultRate;
    boolean cut;
    long calls;

    SimulatedNetwork(RedisRig rig, ManualClock clock, long seed) {
        this.rig = rig;
        this.clock = clock;
        this.random = new SplittableRandom(seed);
    }

    private <T> CompletableFuture<T> carry(Supplier<CompletableFuture<T>> call) {
        calls++;
        CompletableFuture<T> answer = new CompletableFuture<>();
        Clock.Timer deadline =
                clock.schedule(TIMEOUT, () -> answer.completeExceptionally(new StoreUnavailableException("timed out")));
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
        if (!cut && random.nextDouble() >= faultRate) {
            long spike = random.nextDouble() < 3 * faultRate ? random.nextLong(2 * TIMEOUT) : 0;
            clock.schedule(oneWayMicros + random.nextLong(200) + spike, arrival);
        }
    }

    @Override
    public List<Participant> parts(List<Charge> charges) {
        Participant real = rig.counters.parts(charges).get(0);
        return List.of(new Participant() {
            @Override
            public List<Charge> charges() {
                return charges;
            }

            @Override
            public CompletableFuture<Verdict> decide(Mode mode) {
                return carry(() -> real.decide(mode));
            }

            @Override
            public CompletableFuture<?> undo() {
                return carry(() -> real.undo().thenApply(done -> true));
            }
        });
    }

    @Override
    public CompletableFuture<RenewOperation.Grant> renew(Charge charge, RenewOperation.Report report) {
        return carry(() -> rig.counters.renew(charge, report));
    }

    @Override
    public CompletableFuture<Void> reset(CounterSpec spec, String key) {
        return carry(() -> rig.counters.reset(spec, key));
    }

    @Override
    public void configure(List<CounterSpec> specs) {}
}
