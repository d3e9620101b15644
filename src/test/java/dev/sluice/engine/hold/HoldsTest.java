package dev.sluice.engine.hold;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.engine.Asking;
import dev.sluice.engine.Limiter;
import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Reading;
import dev.sluice.engine.stats.RuleStats;
import dev.sluice.rules.file.InvalidRulesException;
import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.rules.limit.Mode;
import dev.sluice.rules.request.Request;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.support.time.ManualClock;
import dev.sluice.support.time.Micros;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class HoldsTest {
    private final ManualClock clock = new ManualClock(Micros.DAY * 20_000);
    private final MemoryStore store = new MemoryStore(clock, 1 << 26);

    private Limiter node(String rules) {
        return new Limiter(
                RuleSetReader.parse("rules: [" + rules + "]"), store, clock, new Limiter.Options(null, 0, 100));
    }

    private static Request costing(long cost) {
        return new Request().costing(cost);
    }

    private static String permit(Limiter node, Request request) {
        Decision decision = node.decide(request, Asking.withPermit(0, true)).join();
        assertThat(decision.allowed()).isTrue();
        return node.holds().permit(decision);
    }

    private static boolean settle(Limiter node, String permit, @Nullable Long cost, @Nullable Integer status) {
        return node.holds().settle(permit, cost, status).join() == Holds.Settled.YES;
    }

    private static List<Long> used(Limiter node) {
        return node.decide(new Request().in(Mode.PEEK), Asking.AT_ONCE).join().readings().stream()
                .map(Reading::used)
                .toList();
    }

    @Test
    void aLateRefundLeavesTheNextWindowAlone() {
        Limiter node = node("{name: a, algorithm: fixed-window, limits: 1000/3s}");
        String first = permit(node, costing(900));
        clock.advance(3 * Micros.SECOND);
        permit(node, costing(1_000));
        assertThat(settle(node, first, 100L, null)).isFalse();
        assertThat(used(node)).containsExactly(1_000L);
    }

    @ParameterizedTest
    @ValueSource(strings = {"sliding-window", "token-bucket", "fixed-window"})
    void aReportedCostIsChargedOnceAndEvenPastTheLimit(String algorithm) {
        Limiter node =
                node("{name: calls, cost: 1, limits: 9/h}, {name: tokens, cost: reported, limits: 1000/h, algorithm: "
                        + algorithm + "}");
        String first = permit(node, Request.EMPTY);
        String second = permit(node, costing(50));
        assertThat(used(node)).containsExactly(2L, 51L);
        assertThat(settle(node, first, 600L, null)).isTrue();
        assertThat(settle(node, first, 600L, null)).isFalse();
        assertThat(settle(node, second, 600L, null)).isTrue();
        assertThat(used(node)).containsExactly(2L, 1_200L);
        assertThat(node.decide(Request.EMPTY, Asking.AT_ONCE).join().allowed()).isFalse();
    }

    @Test
    void aPermitThatIsMadeUpOrAlteredChangesNothing() {
        Limiter node = node("{name: a, limits: 1000/h}");
        String permit = permit(node, costing(10));
        for (int i = 0; i < permit.length(); i++) {
            String altered = permit.substring(0, i) + (permit.charAt(i) == '1' ? '0' : '1') + permit.substring(i + 1);
            assertThat(settle(node, altered, 0L, null)).isFalse();
        }
        assertThat(settle(node, "", 0L, null)).isFalse();
        assertThat(used(node)).containsExactly(10L);
        assertThat(settle(node, permit, 0L, null)).isTrue();
    }

    @Test
    void aPermitThatIsRewrittenWithAHigherCostTakesNothingBack() {
        Limiter node = node("{name: a, algorithm: fixed-window, limits: 1000/h}");
        permit(node, costing(500));
        Charge receipt = node.decide(costing(10), Asking.withPermit(0, true))
                .join()
                .charged()
                .get(0);
        Charge dearer = receipt.withCost(510);
        // This id would cancel the change of cost out if the two were merely combined.
        long adjustedId = dearer.holdId() ^ dearer.storedId() ^ receipt.storedId();

        for (Charge forged : List.of(dearer, dearer.withHold(adjustedId))) {
            String permit = PermitToken.write(List.of(Hold.Open.of(forged)));
            assertThat(settle(node, permit, 0L, null)).isFalse();
        }
        assertThat(used(node)).containsExactly(510L);
    }

    @ParameterizedTest
    @CsvSource({
        "sliding-window, 6h, 700",
        "fixed-window, 6h, 700",
        "token-bucket, 6h, 700",
        "sliding-window, 90m, 1",
        "sliding-window, 5m, 1"
    })
    void aCostCanBeSettledForAsLongAsASlotCanLast(String algorithm, String timeout, long used) {
        Limiter node = node("{name: jobs, algorithm: in-flight, limits: 1, timeout: " + timeout
                + "}, {name: spent, cost: reported, limits: 1000/366d, algorithm: " + algorithm + "}");
        String permit = permit(node, Request.EMPTY);
        clock.advance(2 * Micros.HOUR);
        store.sweepAll();

        assertThat(settle(node, permit, 700L, null)).isEqualTo(used == 700);
        assertThat(used(node)).containsExactly(0L, used);
    }

    @Test
    void anUnsettledPermitTakesMemoryOnlyWhileItsChargeCounts() {
        Limiter node = node("{name: a, per: global, limits: 1000000/s}");
        IntStream.range(0, 1_000).forEach(i -> permit(node, Request.EMPTY));
        assertThat(store.counters()).isEqualTo(1_001);

        clock.advance(Micros.SECOND);
        store.sweepAll();

        assertThat(store.usedBytes()).isZero();
    }

    @Test
    void aPermitOutlastsAnEditThatKeepsItsCounter() {
        Limiter node = node("{name: a, limits: 10/minute}");
        String permit = permit(node, costing(10));
        node.reload(RuleSetReader.parse("rules: [{name: a, limits: 20/10m}]"));
        clock.advance(2 * Micros.MINUTE);
        store.sweepAll();

        assertThat(settle(node, permit, 3L, null)).isTrue();
        assertThat(used(node)).containsExactly(3L);
    }

    @Test
    void overGrpcTheThirdCheckIsRefusedAfterTwoReports() {
        Limiter node = node("{name: a, cost: reported, limits: 1000/h}");
        List<Boolean> checks = new ArrayList<>();
        for (int call = 0; call < 3; call++) {
            checks.add(node.decideTogether(List.of(new Request().estimating(0)))
                    .join()
                    .overall()
                    .allowed());
            checks.add(
                    node.decideTogether(List.of(costing(600))).join().overall().allowed());
        }
        assertThat(checks).containsExactly(true, true, true, true, false, false);
        assertThat(used(node)).containsExactly(1_800L);
    }

    @Test
    void gatewaysLeaveOutTheRulesThatNeedAnOutcome() {
        Limiter node = node(
                "{name: a, algorithm: in-flight, limits: 1}, {name: b, limits: 1/h, count-when: {status: 401}}, {name: c, limits: 9/h}");
        node.decide(Request.EMPTY, Asking.AS_GATEWAY).join();
        node.decideTogether(List.of(Request.EMPTY)).join();
        assertThat(used(node)).containsExactly(0L, 0L, 2L);
        assertThat(node.statistics().byRule().values())
                .map(RuleStats::wasLeftOut)
                .containsExactly(true, true, false);
    }

    @Test
    void aHeldSlotOutlivesItsTimeoutAndThenGoesToTheNextInLine() {
        Limiter node = node("{name: a, algorithm: in-flight, limits: 1, timeout: 3s, queue: {wait: 1m}}");
        Hold held = node.holds().open(node.decide(Request.EMPTY, Asking.IN_TURN).join());
        CompletableFuture<Decision> second = node.decide(Request.EMPTY, Asking.IN_TURN);
        CompletableFuture<Decision> third = node.decide(Request.EMPTY, Asking.IN_TURN);
        clock.advance(20 * Micros.SECOND);
        assertThat(second).isNotDone();
        held.release().join();
        held.release().join();
        assertThat(second).isCompletedWithValueMatching(Decision::allowed);
        assertThat(third).isNotDone();
    }

    @Test
    void aCallerCanWaitInOrderForARuleWithoutAQueue() {
        Limiter node = node("{name: a, limits: 1/s}");
        List<CompletableFuture<Decision>> calls = Stream.generate(
                        () -> node.decide(Request.EMPTY, Asking.waiting(2_500 * Micros.MILLI)))
                .limit(4)
                .toList();
        assertThat(calls).map(CompletableFuture::isDone).containsExactly(true, false, false, true);
        clock.advance(Micros.SECOND);
        assertThat(calls).map(CompletableFuture::isDone).containsExactly(true, true, false, true);
        clock.advance(Micros.SECOND);
        assertThat(calls).map(call -> call.join().allowed()).containsExactly(true, true, true, false);
    }

    private static final class Call {
        long micros;
        String permit = "";
        boolean settled;
        boolean counts = true;
    }

    /** Permits are settled on any node: in time, late, twice or never. A plain list of calls says what must fit. */
    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 4, 5})
    void settlementsAgreeWithAModel(int seed) {
        String rules =
                "{name: slots, algorithm: in-flight, limits: 5, timeout: 2s}, {name: failures, limits: 12/5s, count-when: {status: 4xx}}";
        List<Limiter> nodes = List.of(node(rules), node(rules), node(rules));
        Random random = new Random(seed);
        List<Call> calls = new ArrayList<>();
        for (int step = 0; step < 3_000; step++) {
            clock.advance(1 + random.nextInt(200_000));
            long now = clock.nowMicros();
            Limiter node = nodes.get(random.nextInt(3));
            if (calls.isEmpty() || random.nextBoolean()) {
                long slots = calls.stream()
                        .filter(call -> !call.settled && call.micros > now - 2 * Micros.SECOND)
                        .count();
                long failures = calls.stream()
                        .filter(call -> call.counts && call.micros > now - 5 * Micros.SECOND)
                        .count();
                Decision decision =
                        node.decide(Request.EMPTY, Asking.withPermit(0, false)).join();
                assertThat(decision.allowed()).isEqualTo(slots < 5 && failures < 12);
                if (decision.allowed()) {
                    Call call = new Call();
                    call.micros = now;
                    call.permit = node.holds().permit(decision);
                    calls.add(call);
                }
            } else {
                Call call = calls.get(Math.max(0, calls.size() - 1 - random.nextInt(20)));
                int status = random.nextBoolean() ? 200 : 401;
                boolean inTime = call.micros > now - (status == 200 ? 5 : 2) * Micros.SECOND;
                assertThat(settle(node, call.permit, null, status)).isEqualTo(!call.settled && inTime);
                call.counts &= call.settled || status == 401;
                call.settled = true;
            }
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            algorithm: in-flight, limits: 5/s | an in-flight limit must be a whole number
            limits: 5/s, estimate: 5 | estimate needs cost: reported
            limits: 5/s, timeout: 1m | timeout needs algorithm: in-flight
            limits: 5/s, count-when: {status: 40x} | is not a status
            limits: 5/s, cost: reported, shadow: true | a shadow rule is never settled
            limits: 5/s, cost: reported, sync: lease | sync: lease does not go with
            """)
    void aRuleThatCannotWorkIsRefused(String keys, String cause) {
        assertThatThrownBy(() -> node("{name: a, " + keys + "}"))
                .isInstanceOfSatisfying(
                        InvalidRulesException.class,
                        e -> assertThat(e.mistakes()).singleElement().asString().contains(cause));
    }
}
