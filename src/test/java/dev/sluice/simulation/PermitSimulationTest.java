package dev.sluice.simulation;

import static org.assertj.core.api.Assertions.assertThat;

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
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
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
        return node.await(limiter.check(Request.EMPTY, 0, false));
    }

    private CompletableFuture<Holds.Settled> settle(String permit) {
        return limiter.holds().settle(permit, null, null);
    }

    @Test
    void aCallerWhoHangsUpBeforeItsPermitIsReadyHoldsNoSlot() {
        limiter.check(Request.EMPTY, 0, false).cancel(false);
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
            var unused = eight.decide(Request.EMPTY).thenAccept(decision -> {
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
