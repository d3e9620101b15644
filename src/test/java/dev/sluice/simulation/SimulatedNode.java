package dev.sluice.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Store;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.rules.limit.Mode;
import dev.sluice.store.fallback.Fallback;
import dev.sluice.store.lease.Leases;
import dev.sluice.store.lease.LeasingCounters;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.store.redis.RedisRig;
import dev.sluice.store.shared.SharedStore;
import dev.sluice.support.time.ManualClock;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** One node's real store, with leases, the refusal cache and the fallback, on a simulated network. */
public final class SimulatedNode {
    public final SimulatedNetwork network;
    public final Leases leases;
    public final Store store;
    public long admitted;
    public boolean crashed;

    private final ManualClock clock;

    public SimulatedNode(RedisRig rig, ManualClock clock, long seed, double weight, double share) {
        this.clock = clock;
        network = new SimulatedNetwork(rig, clock, seed);
        leases = new Leases(network, clock, weight);
        store = new SharedStore(
                new LeasingCounters(network, leases),
                new Fallback(new MemoryStore(clock, 1 << 24), spec -> share, clock),
                clock);
    }

    public Decision ask(Mode mode, Charge... charges) {
        return await(store.decide(List.of(charges), mode));
    }

    public Verdict decide(Mode mode, Charge... charges) {
        return ask(mode, charges).verdict();
    }

    /** Lets time pass until the answer is in. */
    public <T> T await(CompletableFuture<T> answer) {
        for (int step = 0; !answer.isDone() && step < 100_000; step++) {
            clock.advance(100);
        }
        assertThat(answer).isDone();
        return answer.join();
    }
}
