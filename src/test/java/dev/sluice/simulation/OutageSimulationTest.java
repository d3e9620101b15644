package dev.sluice.simulation;

import static dev.sluice.engine.decision.Charges.limit;
import static dev.sluice.support.time.Micros.MILLI;
import static dev.sluice.support.time.Micros.MINUTE;
import static dev.sluice.support.time.Micros.SECOND;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Charges;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Reading;
import dev.sluice.engine.decision.Store;
import dev.sluice.rules.limit.Algorithm;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.Mode;
import dev.sluice.rules.limit.Sharing;
import dev.sluice.store.redis.RedisRig;
import dev.sluice.support.time.ManualClock;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Three nodes take turns to serve one counter, while the store comes and goes. */
@Tag("long")
class OutageSimulationTest {
    @AutoClose
    private static RedisRig rig;

    @BeforeAll
    static void start() {
        rig = new RedisRig();
    }

    @ParameterizedTest
    @CsvSource({
        "SLIDING_WINDOW, EXACT, 300, 2",
        "SLIDING_WINDOW, EXACT, 300, 30",
        "SLIDING_WINDOW, EXACT, 30, 10",
        "SLIDING_WINDOW, LEASE, 600, 2",
        "FIXED_WINDOW, EXACT, 300, 20",
        "TOKEN_BUCKET, EXACT, 300, 86400"
    })
    void aWindowThatSpansAnyNumberOfOutagesAdmitsAtMostATenthMore(
            Algorithm algorithm, Sharing.Sync sync, int count, int seconds) {
        for (long seed = 0; seed < Integer.getInteger("seeds", 4); seed++) {
            List<Long> admitted = run(seed, algorithm, sync, limit(count, seconds));
            long window = seconds * SECOND;
            long busiest = admitted.stream()
                    .map(at -> algorithm == Algorithm.FIXED_WINDOW ? at - at % window : at)
                    .distinct()
                    .mapToLong(from -> admitted.stream()
                            .filter(at -> at >= from && at < from + window)
                            .count())
                    .max()
                    .orElseThrow();
            assertThat(busiest).as("seed %d", seed).isBetween(count * 9L / 10, count * 11L / 10);
        }
    }

    @Test
    void requestsThatReachTheStoreAheadOfTheBacklogsFindNoRoom() {
        ManualClock clock = new ManualClock(Charges.START);
        rig.emptyStore(clock);
        Limit limit = limit(40, 3_600);
        CounterSpec spec = Charges.spec("r", Algorithm.SLIDING_WINDOW, limit);
        Charge charge = new Charge(spec, CounterKey.GLOBAL, List.of(limit), 1);
        List<SimulatedNode> nodes = IntStream.range(0, 2)
                .mapToObj(seed -> new SimulatedNode(rig, clock, seed, 1, 0.5))
                .toList();
        nodes.forEach(node -> node.store.configure(List.of(spec)));
        LongSupplier offer = () -> IntStream.range(0, 100)
                .filter(i -> nodes.get(i % 2).ask(Mode.CONSUME, charge).allowed())
                .count();

        nodes.forEach(node -> node.network.down = true);
        assertThat(offer.getAsLong()).isEqualTo(40);
        // The rest of the outage is quiet, and ends just after an attempt to write back.
        clock.advance(MINUTE + MILLI);
        nodes.forEach(node -> node.network.down = false);
        assertThat(offer.getAsLong()).isZero();
        clock.advance(MINUTE);
        assertThat(offer.getAsLong()).isZero();
    }

    @Test
    void chargesThatAreWrittenBackStayInTheirOwnPeriod() {
        ManualClock clock = new ManualClock(Charges.START);
        Store shared = rig.emptyStore(clock);
        Limit limit = limit(600, 60);
        Limit hourly = limit(9_000, 3_600);
        CounterSpec spec = Charges.spec("r", Algorithm.FIXED_WINDOW, limit, hourly);
        Charge charge = Charges.charge(spec, "ana", List.of(limit, hourly), 1);
        SimulatedNode node = nodeInAnOutage(clock, spec);

        for (int call = 0; call < 500; call++) {
            clock.advance(100 * MILLI);
            node.ask(Mode.CONSUME, charge);
        }
        clock.advance(15 * SECOND);
        node.ask(Mode.CONSUME, charge);
        node.network.down = false;
        clock.advance(SECOND);
        assertThat(Charges.decide(shared, Mode.PEEK, charge).receipts().get(0).readings())
                .extracting(Reading::used)
                .containsExactly(1L, 501L);
    }

    @Test
    void aServerThatStaysAwayDoesNotHoldUpTheWriteBackOfOthers() {
        ManualClock clock = new ManualClock(Charges.START);
        Store shared = rig.emptyStore(clock);
        Charge stuck = Charges.sliding("r", "stuck", limit(9, 3_600));
        Charge other = Charges.sliding("r", "other", limit(9, 3_600));
        SimulatedNode node = nodeInAnOutage(clock, stuck.spec());
        node.network.unanswered = charge -> charge.key().equals(stuck.key());

        node.ask(Mode.CONSUME, stuck);
        clock.advance(SECOND);
        node.ask(Mode.CONSUME, stuck);
        node.ask(Mode.CONSUME, other);
        node.network.down = false;
        clock.advance(SECOND);
        assertThat(Charges.peek(shared, other).used()).isEqualTo(1);

        node.network.unanswered = charge -> false;
        clock.advance(SECOND);
        assertThat(Charges.peek(shared, stuck).used()).isEqualTo(2);
    }

    @Test
    void aChargeThatIsCancelledWhileItsWriteBackIsInDoubtDoesNotStay() {
        ManualClock clock = new ManualClock(Charges.START);
        Store shared = rig.emptyStore(clock);
        Charge slot = Charges.sliding("r", "ana", limit(9, 300));
        SimulatedNode node = nodeInAnOutage(clock, slot.spec());
        node.network.unanswered = charge -> true;

        Decision cancelled = node.ask(Mode.CONSUME, slot);
        node.ask(Mode.CONSUME, slot);
        clock.advance(SECOND);
        node.await(Charges.settle(node.store, cancelled, 0));
        node.network.down = false;
        node.network.unanswered = charge -> false;
        clock.advance(SECOND);
        assertThat(Charges.peek(shared, slot).used()).isEqualTo(1);
    }

    @ParameterizedTest
    @EnumSource(names = {"SLIDING_WINDOW", "FIXED_WINDOW"})
    void chargesFromEitherSideOfAnOutageCanBeCancelledInAnyOrder(Algorithm algorithm) {
        ManualClock clock = new ManualClock(Charges.START);
        Store shared = rig.emptyStore(clock);
        Limit limit = limit(9, 300);
        Charge slot = Charges.charge(Charges.spec("r", algorithm, limit), "ana", List.of(limit), 1);
        SimulatedNode node = nodeInAnOutage(clock, slot.spec());
        List<Decision> newestFirst = new ArrayList<>();
        for (int i = 0; i < 4; i++) {
            node.network.down = i > 0;
            newestFirst.add(0, node.ask(Mode.CONSUME, slot));
            clock.advance(700 * MILLI);
        }
        node.network.down = false;
        clock.advance(SECOND);
        assertThat(Charges.peek(shared, slot).used()).isEqualTo(4);

        newestFirst.forEach(permit -> node.await(Charges.settle(node.store, permit, 0)));
        assertThat(Charges.peek(shared, slot).used()).isZero();
    }

    @ParameterizedTest
    @EnumSource(names = {"SLIDING_WINDOW", "FIXED_WINDOW"})
    void aSmallerNeighbourDoesNotAbsorbTheRefundOfAWrittenBackCharge(Algorithm algorithm) {
        ManualClock clock = new ManualClock(Charges.START);
        Store shared = rig.emptyStore(clock);
        Limit limit = limit(5_000, 86_400);
        Charge large = Charges.charge(Charges.spec("r", algorithm, limit), "ana", List.of(limit), 1_000);
        SimulatedNode node = nodeInAnOutage(clock, large.spec());
        node.network.unanswered = charge -> true;

        Decision permit = node.ask(Mode.CONSUME, large);
        clock.advance(SECOND / 2);
        node.ask(Mode.CONSUME, large.withCost(10));
        node.await(Charges.settle(node.store, permit, 100));
        node.network.down = false;
        node.network.unanswered = charge -> false;
        clock.advance(SECOND);
        assertThat(Charges.peek(shared, large).used()).isEqualTo(110);
    }

    private static SimulatedNode nodeInAnOutage(ManualClock clock, CounterSpec spec) {
        SimulatedNode node = new SimulatedNode(rig, clock, 0, 1, 1);
        node.store.configure(List.of(spec));
        node.network.down = true;
        return node;
    }

    /** Returns the time of each admission. Outages begin as lost messages, and each node notices the end by itself. */
    private static List<Long> run(long seed, Algorithm algorithm, Sharing.Sync sync, Limit limit) {
        ManualClock clock = new ManualClock(Charges.START);
        SplittableRandom random = new SplittableRandom(seed);
        rig.emptyStore(clock);
        CounterSpec spec = Charges.spec("r", algorithm, new Sharing(sync, 0, Sharing.OnFailure.LOCAL, false), limit);
        List<SimulatedNode> nodes = Stream.generate(() -> new SimulatedNode(rig, clock, random.nextLong(), 1, 1.0 / 3))
                .limit(3)
                .toList();
        nodes.forEach(node -> node.store.configure(List.of(spec)));
        List<Charge> charge = List.of(new Charge(spec, CounterKey.GLOBAL, List.of(limit), 1));
        List<Long> admitted = new ArrayList<>();
        int turn = 0;
        for (int stretch = 0; stretch < 16; stretch++) {
            boolean outage = stretch % 2 == 1;
            for (SimulatedNode node : nodes) {
                node.network.cut = outage;
                clock.schedule(
                        outage ? SimulatedNetwork.TIMEOUT : random.nextLong(300 * MILLI),
                        () -> node.network.down = outage);
            }
            double load = List.of(0.3, 1.0, 2.0, 3.0).get(stretch == 14 ? 3 : random.nextInt(4));
            double gapMicros = Math.min(limit.windowMicros(), 30 * SECOND) / load / limit.count();
            for (long end = clock.nowMicros() + random.nextLong(400 * MILLI, 5 * SECOND); clock.nowMicros() < end; ) {
                clock.advance((long) (random.nextExponential() * gapMicros));
                var unused = nodes.get(turn++ % 3)
                        .store
                        .decide(charge, Mode.CONSUME)
                        .thenAccept(result -> {
                            if (result.allowed()) {
                                admitted.add(clock.nowMicros());
                            }
                        });
            }
        }
        return admitted;
    }
}
