package dev.sluice.store.memory;

import static dev.sluice.engine.decision.Charges.admits;
import static dev.sluice.engine.decision.Charges.limit;
import static dev.sluice.engine.decision.Charges.sliding;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.engine.Plans;
import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Charges;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Plan;
import dev.sluice.engine.decision.Store;
import dev.sluice.engine.decision.StoreContract;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.rules.limit.Algorithm;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.Mode;
import dev.sluice.rules.request.Request;
import dev.sluice.support.time.ManualClock;
import dev.sluice.support.time.Micros;
import java.util.List;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class MemoryStoreTest extends StoreContract {
    private static final Limit LIMIT = limit(3, 10);
    private static final long BUDGET = 20_000;

    private final ManualClock clock = new ManualClock(Charges.START);
    private final MemoryStore small = new MemoryStore(clock, BUDGET);

    @Override
    protected Store newStore(ManualClock clock) {
        return new MemoryStore(clock, Long.MAX_VALUE);
    }

    private static CounterSpec spec(String id, long maxCounters, boolean shadow) {
        return new CounterSpec(
                id, Algorithm.SLIDING_WINDOW, List.of(LIMIT.windowMicros()), maxCounters, shadow, Charges.EXACT);
    }

    /** How many new clients get in before the store has no room. */
    private int flood(CounterSpec spec) {
        int clients = 0;
        Verdict verdict;
        while ((verdict = small.decide(
                                List.of(Charges.charge(spec, "c" + (1000 + clients), List.of(LIMIT), 1)), Mode.CONSUME)
                        .join()
                        .verdict())
                == Verdict.ADMITTED) {
            clients++;
        }
        assertThat(verdict).isEqualTo(Verdict.FULL);
        return clients;
    }

    @Test
    void aFullStoreForgetsNobodyAndRegainsItsRoom() {
        IntStream.range(0, 3).forEach(i -> admits(small, sliding("r", "ana", LIMIT)));
        assertThat(flood(spec("flood", Long.MAX_VALUE, false))).isGreaterThan(90);
        small.sweep();
        assertThat(small.usedBytes()).isBetween(BUDGET * 3 / 4, BUDGET * 3 / 4 + 200);
        assertThat(small.decide(List.of(sliding("r", "ana", LIMIT)), Mode.CONSUME)
                        .join()
                        .verdict())
                .isEqualTo(Verdict.REFUSED);

        clock.advance(LIMIT.windowMicros());
        small.sweep();
        assertThat(small.usedBytes()).isZero();
        assertThat(admits(small, sliding("r", "newcomer", LIMIT))).isTrue();
    }

    @Test
    void noRoomForOneCounterChargesNone() {
        admits(small, sliding("all", "", LIMIT));
        flood(spec("flood", Long.MAX_VALUE, false));
        Charge shared = sliding("all", "", LIMIT);
        assertThat(small.decide(List.of(shared, sliding("own", "a newcomer", LIMIT)), Mode.CONSUME)
                        .join()
                        .verdict())
                .isEqualTo(Verdict.FULL);
        assertThat(Charges.peek(small, shared).remaining()).isEqualTo(2);
    }

    @Test
    void aFloodOnACappedRuleStopsOnlyThere() {
        assertThat(flood(spec("capped", 5, false))).isEqualTo(5);
        assertThat(admits(small, sliding("other", "ana", LIMIT))).isTrue();
    }

    @Test
    void theCountersOfShadowRulesAndRemovedRulesGiveUpTheirMemoryFirst() {
        CounterSpec enforced = spec("enforced", Long.MAX_VALUE, false);
        for (boolean shadow : new boolean[] {true, false}) {
            CounterSpec first = spec("first " + shadow, Long.MAX_VALUE, shadow);
            small.configure(List.of(first, enforced));
            int room = flood(first);
            assertThat(room).isPositive();
            small.configure(shadow ? List.of(first, enforced) : List.of(enforced));
            assertThat(flood(enforced)).isEqualTo(room);
            small.sweep();
            assertThat(small.counters()).isEqualTo(room);
            assertThat(small.usedBytes()).isLessThanOrEqualTo(BUDGET);
            clock.advance(LIMIT.windowMicros());
            small.sweepAll();
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 100, 5_000})
    void aFloodStopsItsOwnAddressesAndNobodyElse(int addresses) {
        MemoryStore store = new MemoryStore(clock, 20 << 20);
        Limit daily = limit(1_000, 86_400);
        CounterSpec spec = Charges.spec("r", Algorithm.SLIDING_WINDOW, daily);
        Plans plans = new Plans(RuleSetReader.parse("rules: [{name: r, limits: 1000/day}]"), 1, null);
        Plan plan = new Plan(spec);
        BiFunction<String, Integer, Decision> ask = (client, address) -> Charges.decide(
                store,
                Mode.CONSUME,
                plans.charge("r", Request.EMPTY.with("ip", "10.0." + (address >> 8 & 255) + "." + (address & 255)))
                        .on(plan, CounterKey.of(client), List.of(daily), 1, 1));
        assertThat(ask.apply("ana", -1).allowed()).isTrue();
        clock.advance(Micros.HOUR);
        Decision last = IntStream.range(0, 200_000)
                .mapToObj(i -> ask.apply("invented" + i, i % addresses))
                .reduce((a, b) -> b)
                .orElseThrow();

        assertThat(last.shortage()).isEqualTo(new Decision.Shortage(spec, Micros.DAY));
        assertThat(IntStream.range(0, 999)).allMatch(i -> ask.apply("ana", -1).allowed());
        assertThat(ask.apply("ana", -1).verdict()).isEqualTo(Verdict.REFUSED);
        assertThat(IntStream.range(0, 20)
                        .filter(i -> ask.apply("newcomer" + i, -2 - i).allowed())
                        .count())
                .as("thousands of addresses fill the sketch, which then mistakes some newcomers for them")
                .isGreaterThanOrEqualTo(addresses <= 100 ? 20 : 12);
    }

    @Test
    void onlyAChargeCreatesACounter() {
        admits(small, sliding("block", "ana", limit(0, 1)), sliding("r", "ana", LIMIT));
        small.decide(List.of(sliding("r", "ana", LIMIT)), Mode.PEEK).join();
        small.decide(List.of(sliding("r", "ana", LIMIT), sliding("s", "ana", LIMIT)), Mode.REFUND)
                .join();
        assertThat(small.counters()).isZero();
    }

    @Test
    void theSweeperFollowsALengthenedWindow() {
        admits(small, sliding("r", "ana", LIMIT));
        small.configure(List.of(sliding("r", "ana", limit(3, 100)).spec()));
        clock.advance(50 * Micros.SECOND);
        small.sweep();
        assertThat(small.counters()).isEqualTo(1);
    }

    @Test
    void aLogThatHasDwindledGivesItsMemoryBack() {
        Limit large = limit(1_000, 10);
        IntStream.range(0, 900).forEach(i -> admits(small, sliding("r", "ana", large)));
        for (int i = 0; i < 2; i++) {
            clock.advance(6 * Micros.SECOND);
            admits(small, sliding("r", "ana", large));
        }
        assertThat(small.usedBytes()).isLessThan(250);
    }
}
