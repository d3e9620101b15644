package dev.sluice.store.lease;

import static dev.sluice.engine.decision.Charges.limit;
import static dev.sluice.engine.decision.Charges.sliding;
import static dev.sluice.store.lease.LeaseSimulation.leased;
import static dev.sluice.support.time.Micros.SECOND;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Charges;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.Mode;
import dev.sluice.rules.limit.Sharing;
import dev.sluice.simulation.SimulatedNode;
import dev.sluice.store.redis.RedisRig;
import dev.sluice.support.time.Micros;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("long")
class LeaseSimulationTest {
    private static final int COUNT = 5_000;
    private static final Limit LIMIT = limit(COUNT, 1);

    @AutoClose
    private static RedisRig rig;

    enum Spread {
        EVEN,
        /** A tenth of the nodes, at least one, get nine tenths of the load. */
        SKEWED,
        /** The same, but the busy nodes change every 1.3 s. */
        SHIFTING
    }

    @BeforeAll
    static void start() {
        rig = new RedisRig();
    }

    private static LeaseSimulation fleet(long seed, int nodes) {
        LeaseSimulation simulation = new LeaseSimulation(rig, seed);
        IntStream.range(0, nodes).forEach(i -> simulation.add(1));
        return simulation;
    }

    private static Supplier<SimulatedNode> balancer(LeaseSimulation simulation, Spread spread) {
        List<SimulatedNode> nodes = simulation.nodes;
        int busy = Math.max(1, nodes.size() / 10);
        return () -> {
            if (spread == Spread.EVEN) {
                return simulation.any(nodes);
            }
            long shift = spread == Spread.SHIFTING ? simulation.clock.nowMicros() / 1_300_000 * busy : 0;
            int rank = simulation.random.nextInt(10) > 0
                    ? simulation.random.nextInt(busy)
                    : simulation.random.nextInt(busy, nodes.size());
            return nodes.get((int) ((shift + rank) % nodes.size()));
        };
    }

    @ParameterizedTest
    @CsvSource({
        "1, 2, EVEN, 0, 300", "2, 2, SHIFTING, 0, 40000", "3, 5, SKEWED, 0, 300", "4, 5, SHIFTING, 50, 40000",
                "5, 12, EVEN, 0, 10000",
        "6, 12, SKEWED, 20, 300", "7, 50, SHIFTING, 0, 300", "8, 50, EVEN, 10, 5000", "9, 3, EVEN, 200, 300",
                "10, 3, SHIFTING, 0, 100000"
    })
    void noWindowGoesOverWhateverTheNetworkAndTheNodesDo(
            long seed, int nodes, Spread spread, long overdraft, long oneWayMicros) {
        LeaseSimulation simulation = fleet(seed, nodes);
        Supplier<Charge> requests = () -> leased(LIMIT, overdraft, seed % 3 == 0 ? simulation.random.nextInt(1, 4) : 1);
        int crashes = 0;
        for (int stretch = 0; stretch < 16; stretch++) {
            for (SimulatedNode node : simulation.nodes) {
                node.network.oneWayMicros = oneWayMicros;
                node.network.faultRate = stretch % 4 == 3 ? 0 : 0.02;
            }
            if (stretch % 5 == 4) {
                SimulatedNode victim = simulation.any(simulation.nodes);
                victim.crashed = true;
                victim.network.cut = true;
                simulation.nodes.remove(victim);
                simulation.add(1).network.oneWayMicros = oneWayMicros;
                crashes++;
            }
            // Lulls leave tokens unspent, and the surges after them are what would overshoot.
            double load = List.of(0.05, 0.6, 3.0, 4.0).get(simulation.random.nextInt(4));
            simulation.offer(load * COUNT, SECOND / 2, balancer(simulation, spread), requests);
        }
        assertThat(simulation.admissions.busiestWindow(SECOND))
                .isBetween(COUNT * 7 / 10, (int) (COUNT + (nodes + crashes) * overdraft));
    }

    @ParameterizedTest
    @CsvSource({"2, EVEN", "2, SKEWED", "10, EVEN", "10, SKEWED", "10, SHIFTING", "50, EVEN", "50, SKEWED"})
    void atTwiceTheLoadNineTenthsOfTheLimitAreUsed(int nodes, Spread spread) {
        LeaseSimulation simulation = fleet(nodes, nodes);
        simulation.offer(2 * COUNT, 11 * SECOND, balancer(simulation, spread), () -> leased(LIMIT, 0, 1));
        long used = simulation.admissions.between(SECOND, 11 * SECOND);
        System.out.printf(
                "%d nodes, %s: %.1f%% used, %d admissions a call%n",
                nodes, spread, used * 10.0 / COUNT, simulation.admissions.count() / simulation.calls());
        assertThat(used).isGreaterThanOrEqualTo(9L * COUNT);
        assertThat(simulation.admissions.busiestWindow(SECOND)).isLessThanOrEqualTo(COUNT);
    }

    @ParameterizedTest
    @CsvSource({
        "2, EVEN, 300",
        "2, SHIFTING, 40000",
        "10, SKEWED, 300",
        "10, EVEN, 40000",
        "50, EVEN, 300",
        "50, SHIFTING, 300"
    })
    void atHalfTheLoadHardlyAnyRequestIsRefused(int nodes, Spread spread, long oneWayMicros) {
        LeaseSimulation simulation = fleet(nodes, nodes);
        simulation.nodes.forEach(node -> node.network.oneWayMicros = oneWayMicros);
        simulation.offer(COUNT / 2.0, 6 * SECOND, balancer(simulation, spread), () -> leased(LIMIT, 0, 1));
        assertThat(simulation.refused).isLessThan(simulation.offered / 1_000);
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 3, 6, 10})
    void scarceTokensDivideByWeight(int load) {
        LeaseSimulation simulation = new LeaseSimulation(rig, load);
        SimulatedNode big = simulation.add(3);
        SimulatedNode small = simulation.add(1);
        // Tokens are not scarce until the first window has filled.
        simulation.offer(load * COUNT, SECOND, balancer(simulation, Spread.EVEN), () -> leased(LIMIT, 0, 1));
        simulation.nodes.forEach(node -> node.admitted = 0);
        simulation.offer(load * COUNT, 10 * SECOND, balancer(simulation, Spread.EVEN), () -> leased(LIMIT, 0, 1));
        System.out.printf(
                "Weights 3 and 1 at %d times the load: %.2f to 1%n", load, (double) big.admitted / small.admitted);
        assertThat((double) big.admitted / small.admitted).isBetween(2.7, 3.3);
        assertThat(simulation.admissions.between(SECOND, 11 * SECOND)).isGreaterThanOrEqualTo(9L * COUNT);
    }

    @Test
    void aSmallLimitOrAQuietCounterTakesOneTokenACall() {
        LeaseSimulation simulation = fleet(1, 3);
        assertThat(IntStream.range(0, 6)
                        .mapToObj(i -> simulation.nodes.get(i % 3).decide(Mode.CONSUME, leased(limit(3, 10), 0, 1))))
                .containsExactly(
                        Verdict.ADMITTED,
                        Verdict.ADMITTED,
                        Verdict.ADMITTED,
                        Verdict.REFUSED,
                        Verdict.REFUSED,
                        Verdict.REFUSED);
        for (int i = 0; i < 20; i++) {
            simulation.clock.advance(SECOND / 4);
            assertThat(simulation.nodes.get(0).decide(Mode.CONSUME, leased(LIMIT, 0, 1)))
                    .isEqualTo(Verdict.ADMITTED);
        }
        assertThat(simulation.nodes).allMatch(node -> node.leases.renewals() == 0);
    }

    /** Two nodes, of which the first has just admitted 300 of 1,000 an hour from a lease that still holds tokens. */
    private static LeaseSimulation busy(Supplier<Charge> charge) {
        LeaseSimulation simulation = fleet(1, 2);
        IntStream.range(0, 300).forEach(i -> simulation.nodes.get(0).decide(Mode.CONSUME, charge.get()));
        // A refill may be on its way.
        simulation.clock.advance(Micros.MILLI);
        assertThat(simulation.nodes.get(0).leases.heldTokens()).isPositive();
        return simulation;
    }

    private static Charge hourly(long cost) {
        return leased(limit(1_000, 3_600), 0, cost);
    }

    private static long remainingInRedis(LeaseSimulation simulation) {
        return Charges.reading(simulation.nodes.get(1).ask(Mode.PEEK, hourly(0)))
                .remaining();
    }

    @Test
    void unspentTokensGoBackWhenIdleAndAtShutdown() {
        LeaseSimulation idle = busy(() -> hourly(1));
        assertThat(remainingInRedis(idle)).isLessThan(700);
        idle.clock.advance(3 * SECOND);
        assertThat(remainingInRedis(idle)).isEqualTo(700);
        assertThat(idle.nodes.get(0).leases.count()).isZero();

        LeaseSimulation stopping = busy(() -> hourly(1));
        stopping.settle(stopping.nodes.get(0).leases.close());
        assertThat(remainingInRedis(stopping)).isEqualTo(700);
    }

    @Test
    void aRefusalByAnExactRuleSpendsNoLeasedToken() {
        LeaseSimulation simulation = busy(() -> hourly(1));
        long admitted = IntStream.range(0, 500)
                .filter(i -> simulation
                                .nodes
                                .get(0)
                                .decide(Mode.CONSUME, hourly(1), sliding("own", "c" + i % 100, limit(1, 3_600)))
                        == Verdict.ADMITTED)
                .count();
        simulation.clock.advance(3 * SECOND);
        assertThat(admitted).isEqualTo(100);
        assertThat(remainingInRedis(simulation)).isEqualTo(600);
    }

    @Test
    void aRefusalByALeaseChargesNoExactRuleAndItsWaitIsTrue() {
        LeaseSimulation simulation = busy(() -> hourly(1));
        SimulatedNode node = simulation.nodes.get(0);
        assertThat(IntStream.range(0, 1_000)
                        .filter(i -> node.decide(Mode.CONSUME, hourly(1)) == Verdict.ADMITTED)
                        .count())
                .isEqualTo(700);
        Charge own = sliding("own", "ana", limit(1, 3_600));
        Decision refusal = node.ask(Mode.CONSUME, hourly(1), own);
        assertThat(refusal.verdict()).isEqualTo(Verdict.REFUSED);
        assertThat(refusal.receipts().get(1).readings().get(0).remaining()).isEqualTo(1);
        assertThat(refusal.waitMicros()).isBetween(3_590 * SECOND, 3_602 * SECOND);
        simulation.clock.advance(refusal.waitMicros());
        assertThat(node.decide(Mode.CONSUME, hourly(1), own)).isEqualTo(Verdict.ADMITTED);
    }

    @Test
    void leasesFollowAllFourModesAndAReset() {
        LeaseSimulation simulation = busy(() -> hourly(1));
        SimulatedNode node = simulation.nodes.get(0);
        assertThat(node.decide(Mode.PEEK, hourly(1))).isEqualTo(Verdict.ADMITTED);
        node.decide(Mode.REFUND, hourly(250));
        assertThat(remainingInRedis(simulation)).isEqualTo(950);
        node.decide(Mode.FORCE, hourly(2_000));
        assertThat(node.decide(Mode.CONSUME, hourly(1))).isEqualTo(Verdict.REFUSED);
        assertThat(node.decide(Mode.PEEK, hourly(1))).isEqualTo(Verdict.REFUSED);

        simulation.settle(simulation.nodes.get(1).store.reset(hourly(1).spec(), CounterKey.GLOBAL));
        simulation.clock.advance(SECOND);
        assertThat(node.decide(Mode.CONSUME, hourly(1))).isEqualTo(Verdict.ADMITTED);
    }

    @Test
    void aLoweredLimitAppliesAtOnce() {
        LeaseSimulation simulation = busy(() -> hourly(1));
        assertThat(simulation.nodes.get(0).decide(Mode.CONSUME, leased(limit(200, 3_600), 0, 1)))
                .isEqualTo(Verdict.REFUSED);
    }

    @ParameterizedTest
    @CsvSource({"LOCAL, ADMITTED, 350", "ALLOW, ADMITTED, 800", "DENY, UNAVAILABLE, 0"})
    void onceItsLeaseEndsANodeCutOffFollowsOnStoreFailure(Sharing.OnFailure policy, Verdict first, long admitted) {
        Supplier<Charge> charge =
                () -> leased(limit(1_000, 3_600), new Sharing(Sharing.Sync.LEASE, 0, policy, false), 1);
        LeaseSimulation simulation = busy(charge);
        SimulatedNode node = simulation.nodes.get(0);
        node.network.cut = true;
        simulation.clock.advance(600 * Micros.MILLI);
        List<CompletableFuture<Verdict>> answers = Stream.generate(() ->
                        node.store.decide(List.of(charge.get()), Mode.CONSUME).thenApply(Decision::verdict))
                .limit(800)
                .toList();
        assertThat(simulation.settle(answers.get(0))).isEqualTo(first);
        assertThat(answers.stream()
                        .map(simulation::settle)
                        .filter(Verdict.ADMITTED::equals)
                        .count())
                .isEqualTo(admitted);
    }

    @Test
    void anOverdraftAdmitsDuringARefillAndIsRepaid() {
        Supplier<Charge> charge = () -> leased(limit(1_000, 3_600), 20, 1);
        LeaseSimulation simulation = busy(charge);
        SimulatedNode node = simulation.nodes.get(0);
        long held = node.leases.heldTokens();
        List<CompletableFuture<Verdict>> answers = Stream.generate(() ->
                        node.store.decide(List.of(charge.get()), Mode.CONSUME).thenApply(Decision::verdict))
                .limit(held + 25)
                .toList();
        assertThat(answers.stream().filter(CompletableFuture::isDone).count()).isEqualTo(held + 20);
        simulation.clock.advance(3 * SECOND);
        assertThat(remainingInRedis(simulation)).isEqualTo(700 - held - 25);
    }

    @Test
    void aDryLeaseGivesEachCostItsOwnVerdictAndWait() {
        LeaseSimulation simulation = busy(() -> hourly(1));
        SimulatedNode node = simulation.nodes.get(0);
        simulation.clock.advance(600 * SECOND);
        assertThat(IntStream.range(0, 40)
                        .filter(i -> node.decide(Mode.CONSUME, hourly(15)) == Verdict.ADMITTED)
                        .count())
                .isEqualTo(40);
        assertThat(IntStream.range(0, 9)
                        .filter(i -> node.decide(Mode.CONSUME, hourly(15)) == Verdict.ADMITTED)
                        .count())
                .isEqualTo(6);
        assertThat(IntStream.range(0, 20)
                        .filter(i -> node.decide(Mode.CONSUME, hourly(1)) == Verdict.ADMITTED)
                        .count())
                .isEqualTo(10);
        Decision large = node.ask(Mode.CONSUME, hourly(20));
        assertThat(large.verdict()).isEqualTo(Verdict.REFUSED);
        simulation.clock.advance(large.waitMicros());
        assertThat(node.decide(Mode.CONSUME, hourly(20))).isEqualTo(Verdict.ADMITTED);
    }

    /** A balancer's connections each send a request only once the last is answered, which hides their demand. */
    @Test
    void aDistantNodeCatchesUpWithClientsThatWaitForTheirAnswers() {
        LeaseSimulation simulation = fleet(1, 1);
        SimulatedNode far = simulation.nodes.get(0);
        far.network.oneWayMicros = 40_000;
        List<CompletableFuture<Verdict>> connections =
                new ArrayList<>(Collections.nCopies(32, completedFuture(Verdict.ADMITTED)));
        long lastWaitMicros = 0;
        for (long micros = 0; micros < 3 * SECOND; micros += 320) {
            connections.replaceAll(answer -> answer.isDone()
                    ? far.store
                            .decide(List.of(leased(limit(1_000_000, 1), 0, 1)), Mode.CONSUME)
                            .thenApply(Decision::verdict)
                    : answer);
            lastWaitMicros = connections.stream().allMatch(CompletableFuture::isDone) ? lastWaitMicros : micros;
            simulation.clock.advance(320);
        }
        assertThat(connections).allMatch(answer -> answer.getNow(null) == Verdict.ADMITTED);
        assertThat(lastWaitMicros / 80_000).as("round trips with waiting").isLessThan(8);
    }

    /** Either one empties a node's stock in an instant, and neither means that its demand has grown for good. */
    @ParameterizedTest
    @CsvSource({"CONSUME, 100, 400", "FORCE, 1, 200"})
    void burstsAndForcedChargesOnDistantNodesDoNotStarveASteadyOne(Mode mode, int size, long everyMillis) {
        LeaseSimulation simulation = fleet(1, 5);
        List<SimulatedNode> far = simulation.nodes.subList(1, 5);
        for (SimulatedNode node : far) {
            node.network.oneWayMicros = 40_000;
            for (long at = simulation.random.nextLong(everyMillis); at < 5_000; at += everyMillis) {
                for (int i = 0; i < size; i++) {
                    simulation.clock.schedule(at * Micros.MILLI + 30L * i, () -> {
                        var unused = node.store.decide(List.of(leased(LIMIT, 0, 1)), mode);
                    });
                }
            }
        }
        simulation.offer(
                2_300,
                5 * SECOND,
                () -> simulation.random.nextInt(23) < 15 ? simulation.nodes.get(0) : simulation.any(far),
                () -> leased(LIMIT, 0, 1));
        assertThat(simulation.refused).isLessThan(simulation.offered / 1_000);
    }

    @Test
    void aDistantNodeReturnsItsTokensToo() {
        LeaseSimulation simulation = fleet(1, 2);
        SimulatedNode far = simulation.nodes.get(0);
        far.network.oneWayMicros = 120_000;
        simulation.offer(50, 4 * SECOND, () -> far, () -> hourly(1));
        simulation.clock.advance(10 * SECOND);
        assertThat(far.leases.renewals()).isPositive();
        assertThat(remainingInRedis(simulation)).isEqualTo(1_000 - far.admitted);
    }

    @Test
    void aNodeHasOneOverdraftHoweverManyListsOfLimitsItServes() {
        LeaseSimulation simulation = fleet(1, 1);
        SimulatedNode node = simulation.nodes.get(0);
        List<Limit> tiers = List.of(limit(1_000, 3_600), limit(999, 3_600));
        simulation.offer(2_000, 2 * SECOND, () -> node, () -> leased(tiers.get(simulation.random.nextInt(2)), 20, 1));
        assertThat(node.admitted).isBetween(1_000L, 1_020L);
    }

    @Test
    void aPermitFromALeaseCanBeCancelledOrSettledOnAnyNode() {
        LeaseSimulation simulation = busy(() -> hourly(1));
        SimulatedNode node = simulation.nodes.get(0);
        Decision cancelled = node.ask(Mode.CONSUME, hourly(1));
        Decision settled = node.ask(Mode.CONSUME, hourly(1));
        assertThat(cancelled.receipts().get(0).stamp())
                .matches(stamp -> stamp.untilMicros() > stamp.fromMicros(), "is leased");
        node.await(Charges.settle(node.store, cancelled, 0));
        simulation.clock.advance(Micros.MINUTE);
        assertThat(remainingInRedis(simulation)).isEqualTo(699);

        node.ask(Mode.CONSUME, hourly(1));
        node.await(Charges.settle(simulation.nodes.get(1).store, settled, 11));
        assertThat(remainingInRedis(simulation)).isEqualTo(688);
        simulation.clock.advance(3_570 * SECOND);
        assertThat(remainingInRedis(simulation))
                .as("only the later charge, and the 10 that the report added, still count")
                .isEqualTo(989);
    }

    @Test
    void everyForgivenRequestGetsItsTokenBackAndTheNodeKeepsItsLease() {
        LeaseSimulation simulation = fleet(1, 1);
        SimulatedNode node = simulation.nodes.get(0);
        node.network.oneWayMicros = 2_000;
        Charge charge = leased(limit(1_000_000, 60), 0, 1);
        for (int request = 0; request < 3_000; request++) {
            // The pauses let leases end, and some requests outlast several of them.
            simulation.clock.advance(request % 500 == 499 ? SECOND : simulation.random.nextLong(2_000));
            long lasts = simulation.random.nextLong(request % 3 == 0 ? 2 * SECOND : 5_000);
            var unused = node.store
                    .decide(List.of(charge), Mode.CONSUME)
                    .thenAccept(decision -> simulation.clock.schedule(lasts, () -> {
                        var unusedRefund = Charges.settle(node.store, decision, 0);
                    }));
        }
        simulation.clock.advance(5 * SECOND);
        assertThat(Charges.peek(Charges.storeOf(rig.counters(), () -> {}), charge)
                        .used())
                .isZero();

        simulation.offer(2_000, SECOND, () -> node, () -> charge);
        Decision forgiven = node.ask(Mode.CONSUME, charge);
        long held = node.leases.heldTokens();
        node.await(Charges.settle(node.store, forgiven, 0));
        assertThat(node.leases.heldTokens()).isGreaterThan(held).isGreaterThan(1);
    }

    @Test
    void aLeasedRefundThatTakesTheEntryOfAnExactChargeLeavesItsOwnForThatOne() {
        LeaseSimulation simulation = fleet(1, 2);
        SimulatedNode busy = simulation.nodes.get(0);
        SimulatedNode quiet = simulation.nodes.get(1);
        Charge charge = leased(limit(1_000_000, 60), 0, 1);
        List<Decision> first =
                Stream.generate(() -> busy.ask(Mode.CONSUME, charge)).limit(4).toList();
        Decision exact = quiet.ask(Mode.CONSUME, charge);

        simulation.clock.advance(SECOND);
        first.forEach(decision -> busy.await(Charges.settle(busy.store, decision, 0)));
        quiet.await(Charges.settle(quiet.store, exact, 0));

        simulation.clock.advance(5 * SECOND);
        assertThat(Charges.peek(Charges.storeOf(rig.counters(), () -> {}), charge)
                        .used())
                .isZero();
    }

    @Test
    void eachCrashOfABusyNodeLosesAtMostAHundredthOfALongWindow() {
        LeaseSimulation simulation = fleet(1, 1);
        Supplier<Charge> charge = () -> leased(limit(100_000, 3_600), 0, 1);
        long admitted = 0;
        for (int crash = 0; crash < 6; crash++) {
            SimulatedNode node = simulation.add(1);
            simulation.offer(20_000, SECOND / 2, () -> node, charge);
            simulation.clock.advance(10 * Micros.MILLI);
            node.network.cut = true;
            admitted += node.admitted;
        }
        simulation.clock.advance(Micros.MINUTE);
        long lost = Charges.reading(simulation.nodes.get(0).ask(Mode.PEEK, charge.get()))
                        .used()
                - admitted;
        assertThat(lost).isBetween(1L, 6_000L);
    }
}
