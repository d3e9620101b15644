package dev.sluice.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.engine.Asking;
import dev.sluice.engine.Limiter;
import dev.sluice.engine.decision.Charges;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Store;
import dev.sluice.engine.hold.Hold;
import dev.sluice.engine.hold.Holds;
import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.rules.request.Request;
import dev.sluice.store.redis.RedisRig;
import dev.sluice.support.time.ManualClock;
import dev.sluice.support.time.Micros;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Things that happen between the round trips of one call about a permit. */
class PermitSimulationTest {
    @AutoClose
    private final RedisRig rig = new RedisRig();

    private final ManualClock clock = new ManualClock(Charges.START);
    private final SimulatedNode node = new SimulatedNode(rig, clock, 0, 1, 1);
    private final Limiter limiter = new Limiter(
            RuleSetReader.parse("rules: [{name: slots, algorithm: in-flight, limits: 1}]"),
            node.store,
            clock,
            new Limiter.Options(null, 0, 100));

    private Decision decide() {
        return node.await(limiter.decide(Request.EMPTY, Asking.withPermit(0, false)));
    }

    private CompletableFuture<Holds.Settled> settle(String permit) {
        return limiter.holds().settle(permit, null, null);
    }

    @Test
    void aCallerWhoHangsUpBeforeItsPermitIsReadyHoldsNoSlot() {
        limiter.decide(Request.EMPTY, Asking.withPermit(0, false)).cancel(false);
        clock.advance(Micros.SECOND);
        assertThat(decide().allowed()).isTrue();
    }

    @Test
    void aCheckAndItsSettlementTakeOneRoundTripEach() {
        String permit = limiter.holds().permit(decide());
        assertThat(node.network.calls).isEqualTo(1);

        assertThat(node.await(settle(permit))).isEqualTo(Holds.Settled.YES);
        assertThat(node.network.calls).isEqualTo(2);
    }

    /** Calls are lost, answered too late, or refused at once, both those that take slots and those that give them back. */
    @ParameterizedTest
    @ValueSource(longs = {1, 2, 3, 4, 5, 6})
    void noSlotStaysTakenOnceEveryRequestHasEnded(long seed) {
        SimulatedNode busy = new SimulatedNode(rig, clock, seed, 1, 1);
        Limiter eight = new Limiter(
                RuleSetReader.parse("rules: [{name: slots, per: global, algorithm: in-flight, limits: 8}]"),
                busy.store,
                clock,
                new Limiter.Options(null, 0, 100));
        SplittableRandom random = new SplittableRandom(seed);
        busy.network.faultRate = 0.05;
        for (int request = 0; request < 600; request++) {
            busy.network.down = request / 50 % 4 == 2;
            var unused = eight.decide(Request.EMPTY, Asking.AT_ONCE).thenAccept(decision -> {
                Hold hold = eight.holds().open(decision);
                busy.admitted += decision.allowed() ? 1 : 0;
                clock.schedule(random.nextLong(300 * Micros.MILLI), () -> {
                    var unusedRelease = hold.release();
                });
            });
            clock.advance(20 * Micros.MILLI);
        }
        busy.network.faultRate = 0;
        clock.advance(10 * Micros.SECOND);

        assertThat(busy.admitted).isGreaterThan(50);
        assertThat(Charges.peek(
                                Charges.storeOf(rig.counters(), () -> {}),
                                eight.inspector().charge("slots", Request.EMPTY))
                        .used())
                .isZero();
    }

    private Limiter forgivingUnderALease(String limit) {
        return new Limiter(
                RuleSetReader.parse("rules: [{name: a, per: global, sync: lease, count-when: {status: 401}, limits: "
                        + limit + "}]"),
                node.store,
                clock,
                new Limiter.Options(null, 0, 100));
    }

    /** What Redis has charged once the node has given its lease back. */
    private long usedInTheEnd(Limiter leasing) {
        assertThat(node.leases.renewals()).isPositive();
        node.await(node.leases.close());
        Store shared = Charges.storeOf(rig.counters(), () -> {});
        return Charges.peek(shared, leasing.inspector().charge("a", Request.EMPTY))
                .used();
    }

    @Test
    void noSuccessStaysChargedUnderALeaseHoweverManyAreUnderWay() {
        Limiter leasing = forgivingUnderALease("1000000/hour");
        SplittableRandom random = new SplittableRandom(1);
        CompletableFuture<Void> all = CompletableFuture.allOf(IntStream.range(0, 32)
                .mapToObj(caller -> succeed(leasing, random.split(), 40))
                .toArray(CompletableFuture<?>[]::new));
        node.await(all);

        assertThat(usedInTheEnd(leasing)).isZero();
    }

    /** The calls take different times, so that they end in another order than they began, and under another lease. */
    private CompletableFuture<Void> succeed(Limiter leasing, SplittableRandom random, int calls) {
        if (calls == 0) {
            return CompletableFuture.completedFuture(null);
        }
        return leasing.decide(Request.EMPTY, Asking.AT_ONCE)
                .thenCompose(decision -> {
                    assertThat(decision.allowed()).isTrue();
                    CompletableFuture<Hold> ended = new CompletableFuture<>();
                    Hold hold = leasing.holds().open(decision);
                    clock.schedule(
                            random.nextLong((random.nextInt(8) == 0 ? 500 : 20) * Micros.MILLI),
                            () -> ended.complete(hold));
                    return ended;
                })
                .thenCompose(hold -> hold.settle(null, 200))
                .thenCompose(settled -> succeed(leasing, random, calls - 1));
    }

    @Test
    void underALeaseEveryForgivenCallGetsItsChargeBack() {
        Limiter leasing = forgivingUnderALease("100000/minute");
        SplittableRandom random = new SplittableRandom(1);
        List<Hold> open = new ArrayList<>();
        for (int call = 0; call < 4_000 || !open.isEmpty(); call++) {
            clock.advance(200);
            if (call < 4_000) {
                Decision decision = node.await(leasing.decide(Request.EMPTY, Asking.AT_ONCE));
                assertThat(decision.allowed()).isTrue();
                open.add(leasing.holds().open(decision));
            }
            if (call >= 4_000 || open.size() > 1_000) {
                node.await(open.remove(random.nextInt(open.size())).settle(null, 200));
            }
        }

        assertThat(usedInTheEnd(leasing)).isZero();
    }

    @Test
    void aSlotFromAnOutageCountsOnEveryNodeOnceTheStoreIsBack() {
        Store shared = Charges.storeOf(rig.counters(), () -> {});
        node.network.down = true;
        String permit = limiter.holds().permit(decide());
        node.network.down = false;
        clock.advance(Micros.SECOND);
        assertThat(Charges.peek(shared, limiter.inspector().charge("slots", Request.EMPTY))
                        .used())
                .isEqualTo(1);

        assertThat(node.await(settle(permit))).isEqualTo(Holds.Settled.YES);
        assertThat(Charges.peek(shared, limiter.inspector().charge("slots", Request.EMPTY))
                        .used())
                .isZero();
    }

    @Test
    void aSettlementThatTheStoreCannotTakeMayBeTriedAgain() {
        String permit = limiter.holds().permit(decide());
        node.network.down = true;
        assertThat(node.await(settle(permit))).isEqualTo(Holds.Settled.UNAVAILABLE);

        node.network.down = false;
        clock.advance(Micros.SECOND);
        assertThat(node.await(settle(permit))).isEqualTo(Holds.Settled.YES);
        assertThat(decide().allowed()).isTrue();
    }
}
