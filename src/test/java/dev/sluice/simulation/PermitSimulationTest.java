package dev.sluice.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.engine.Limiter;
import dev.sluice.engine.batch.Decision;
import dev.sluice.engine.decision.Charges;
import dev.sluice.engine.hold.Permits;
import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.rules.request.Request;
import dev.sluice.store.redis.RedisRig;
import dev.sluice.support.time.ManualClock;
import dev.sluice.support.time.Micros;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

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
        return node.await(limiter.decide(Request.EMPTY));
    }

    private CompletableFuture<Permits.Settled> settle(String permit) {
        return limiter.permits().settle(permit, null, null, limiter.rules());
    }

    @Test
    void aCallerWhoHangsUpBeforeItsPermitIsReadyHoldsNoSlot() {
        limiter.permits().issue(decide()).cancel(false);
        clock.advance(Micros.SECOND);
        assertThat(decide().allowed()).isTrue();
    }

    @Test
    void aSettlementThatTheStoreCannotTakeMayBeTriedAgain() {
        String permit = node.await(limiter.permits().issue(decide()));
        CompletableFuture<Permits.Settled> first = settle(permit);
        // The store has read the permit's marker, and its answer is on the way back.
        clock.advance(2 * node.network.oneWayMicros - 50);
        node.network.down = true;
        assertThat(node.await(first)).isEqualTo(Permits.Settled.UNAVAILABLE);

        node.network.down = false;
        clock.advance(Micros.SECOND);
        assertThat(node.await(settle(permit))).isEqualTo(Permits.Settled.YES);
        assertThat(decide().allowed()).isTrue();
    }
}
