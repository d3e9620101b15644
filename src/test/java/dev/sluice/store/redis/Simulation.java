package dev.sluice.store.redis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Admissions;
import dev.sluice.core.Algorithm;
import dev.sluice.core.Charge;
import dev.sluice.core.Charges;
import dev.sluice.core.Limit;
import dev.sluice.core.ManualClock;
import dev.sluice.core.Micros;
import dev.sluice.core.Mode;
import dev.sluice.core.Sharing;
import dev.sluice.core.Store;
import dev.sluice.core.Verdict;
import dev.sluice.store.lease.Leases;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.store.shared.Fallback;
import dev.sluice.store.shared.RefusalCache;
import dev.sluice.store.shared.ScaledStore;
import dev.sluice.store.shared.SharedStore;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.LongStream;

/** Nodes that run the real lease code against the real script, on one simulated clock. */
final class Simulation {
    /** One node, and what its clients saw. */
    final class SimulatedNode {
        final SimulatedNetwork network;
        final Leases leases;
        final Store store;
        long admitted;
        boolean crashed;

        SimulatedNode(double weight) {
            network = new SimulatedNetwork(rig, clock, random.nextLong());
            leases = new Leases(network, clock, weight);
            store = new SharedStore(
                    network,
                    leases,
                    new RefusalCache(clock),
                    new Fallback(new ScaledStore(new MemoryStore(clock, 1 << 20), spec -> 0.5)));
        }

        /** Lets time pass until the answer is in. */
        Verdict decide(Mode mode, Charge... charges) {
            return settle(store.decide(List.of(charges), mode));
        }
    }

    final ManualClock clock = new ManualClock(Charges.START);
    final List<SimulatedNode> nodes = new ArrayList<>();
    final Admissions admissions = new Admissions();
    final SplittableRandom random;
    long offered;
    long refused;
    private final RedisRig rig;

    Simulation(RedisRig rig, long seed) {
        this.rig = rig;
        this.random = new SplittableRandom(seed);
        rig.emptyStore(clock);
    }

    SimulatedNode add(double weight) {
        SimulatedNode node = new SimulatedNode(weight);
        nodes.add(node);
        return node;
    }

    /** A global, leased limit. Failures are denied, so that every admission comes from the shared counter. */
    static Charge leased(Limit limit, long overdraft, long cost) {
        return leased(limit, new Sharing(Sharing.Sync.LEASE, overdraft, Sharing.OnFailure.DENY, false), cost);
    }

    static Charge leased(Limit limit, Sharing sharing, long cost) {
        return new Charge(Charges.spec("all", Algorithm.SLIDING_WINDOW, sharing, limit), "", List.of(limit), cost);
    }

    /** Offers requests at random moments, each to the node that the balancer picks. */
    void offer(double perSecond, long micros, Supplier<SimulatedNode> balancer, Supplier<Charge> requests) {
        for (long end = clock.nowMicros() + micros; clock.nowMicros() < end; ) {
            clock.advance((long) (random.nextExponential() * Micros.SECOND / perSecond + 0.5));
            SimulatedNode node = balancer.get();
            Charge charge = requests.get();
            long askedMicros = clock.nowMicros();
            offered++;
            var unused = node.store.decide(List.of(charge), Mode.CONSUME).thenAccept(verdict -> {
                if (verdict != Verdict.ADMITTED) {
                    refused++;
                } else if (!node.crashed) {
                    node.admitted += charge.cost();
                    LongStream.range(0, charge.cost()).forEach(i -> admissions.add(askedMicros, clock.nowMicros()));
                }
            });
        }
    }

    <T> T settle(CompletableFuture<T> answer) {
        for (int step = 0; !answer.isDone() && step < 100_000; step++) {
            clock.advance(100);
        }
        assertThat(answer).isDone();
        return answer.join();
    }

    SimulatedNode any(List<SimulatedNode> some) {
        return some.get(random.nextInt(some.size()));
    }

    long calls() {
        return nodes.stream().mapToLong(node -> node.network.calls).sum();
    }
}
