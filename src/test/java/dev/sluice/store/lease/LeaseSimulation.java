package dev.sluice.store.lease;

import dev.sluice.Admissions;
import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Charges;
import dev.sluice.rules.limit.Algorithm;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.Mode;
import dev.sluice.rules.limit.Sharing;
import dev.sluice.simulation.SimulatedNode;
import dev.sluice.store.redis.RedisRig;
import dev.sluice.support.time.ManualClock;
import dev.sluice.support.time.Micros;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.LongStream;

/** Nodes that run the real lease code against the real script, on one simulated clock. */
final class LeaseSimulation {

    final ManualClock clock = new ManualClock(Charges.START);
    final List<SimulatedNode> nodes = new ArrayList<>();
    final Admissions admissions = new Admissions();
    final SplittableRandom random;
    long offered;
    long refused;
    private final RedisRig rig;

    LeaseSimulation(RedisRig rig, long seed) {
        this.rig = rig;
        this.random = new SplittableRandom(seed);
        rig.emptyStore(clock);
    }

    SimulatedNode add(double weight) {
        SimulatedNode node = new SimulatedNode(rig, clock, random.nextLong(), weight, 0.5);
        nodes.add(node);
        return node;
    }

    /** A global, leased limit. Failures are denied, so that every admission comes from the shared counter. */
    static Charge leased(Limit limit, long overdraft, long cost) {
        return leased(limit, new Sharing(Sharing.Sync.LEASE, overdraft, Sharing.OnFailure.DENY, false), cost);
    }

    static Charge leased(Limit limit, Sharing sharing, long cost) {
        return Charges.charge(Charges.spec("all", Algorithm.SLIDING_WINDOW, sharing, limit), "", List.of(limit), cost);
    }

    /** Offers requests at random moments, each to the node that the balancer picks. */
    void offer(double perSecond, long micros, Supplier<SimulatedNode> balancer, Supplier<Charge> requests) {
        for (long end = clock.nowMicros() + micros; clock.nowMicros() < end; ) {
            clock.advance((long) (random.nextExponential() * Micros.SECOND / perSecond + 0.5));
            SimulatedNode node = balancer.get();
            Charge charge = requests.get();
            long askedMicros = clock.nowMicros();
            offered++;
            var unused = node.store.decide(List.of(charge), Mode.CONSUME).thenAccept(result -> {
                if (!result.allowed()) {
                    refused++;
                } else if (!node.crashed) {
                    node.admitted += charge.cost();
                    LongStream.range(0, charge.cost()).forEach(i -> admissions.add(askedMicros, clock.nowMicros()));
                }
            });
        }
    }

    <T> T settle(CompletableFuture<T> answer) {
        return nodes.get(0).await(answer);
    }

    SimulatedNode any(List<SimulatedNode> some) {
        return some.get(random.nextInt(some.size()));
    }

    long calls() {
        return nodes.stream().mapToLong(node -> node.network.calls).sum();
    }
}
