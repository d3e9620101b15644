package dev.sluice.engine.queue;

import static dev.sluice.support.time.Micros.MILLI;
import static dev.sluice.support.time.Micros.SECOND;
import static java.util.concurrent.CompletableFuture.failedFuture;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Admissions;
import dev.sluice.engine.Asking;
import dev.sluice.engine.Limiter;
import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Charges;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Store;
import dev.sluice.engine.stats.Outcome;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Mode;
import dev.sluice.rules.request.Request;
import dev.sluice.store.algorithm.Entry;
import dev.sluice.store.fallback.Fallback;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.store.shared.Participant;
import dev.sluice.store.shared.SharedCounters;
import dev.sluice.store.shared.SharedStore;
import dev.sluice.store.shared.StoreUnavailableException;
import dev.sluice.support.text.Words;
import dev.sluice.support.time.ManualClock;
import dev.sluice.support.time.Micros;
import dev.sluice.support.time.SystemClock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class QueuesTest {
    private static final String TIERS = "tiers: [{name: vip, match: {client: [vip1, vip2]}, priority: 10}]\n";

    private final ManualClock clock = new ManualClock(Charges.START);
    private final List<String> answers = new ArrayList<>();
    private final MemoryStore memory = new MemoryStore(clock, 1 << 24);
    private long storeDelay;
    private Limiter limiter;

    private boolean storeIsDown;
    private Throwable storeBug;

    /** Decides at once, and answers after {@code storeDelay}, as a store across a network does. */
    private final SharedCounters network = new SharedCounters() {
        @Override
        public List<Participant> participants(List<Charge> charges, Mode ignored) {
            return List.of(new Participant() {
                @Override
                public List<Charge> charges() {
                    return charges;
                }

                @Override
                public CompletableFuture<Decision> decide(Mode mode) {
                    if (storeIsDown || storeBug != null) {
                        return failedFuture(storeIsDown ? new StoreUnavailableException() : storeBug);
                    }
                    CompletableFuture<Decision> now = memory.decide(charges, mode);
                    CompletableFuture<Decision> later = new CompletableFuture<>();
                    clock.schedule(storeDelay, () -> later.complete(now.join()));
                    return storeDelay == 0 ? now : later;
                }

                @Override
                public CompletableFuture<?> rollBack(Decision result) {
                    return Charges.settle(memory, result, 0);
                }

                @Override
                public boolean isRemote() {
                    return false;
                }
            });
        }

        @Override
        public CompletableFuture<Boolean> settle(Charge receipt, long cost) {
            return memory.settle(receipt, cost);
        }

        @Override
        public CompletableFuture<Long> backfill(Charge charge, List<Entry> entries, long id) {
            return failedFuture(new StoreUnavailableException());
        }

        @Override
        public CompletableFuture<Void> reset(CounterSpec spec, CounterKey key) {
            return memory.reset(spec, key);
        }

        @Override
        public void configure(List<CounterSpec> specs) {
            memory.configure(specs);
        }
    };

    private Store store =
            new SharedStore(network, new Fallback(new MemoryStore(clock, 1 << 24), spec -> 0.1, clock), clock);

    private static RuleSet global(String limits, String queue) {
        return RuleSetReader.parse(
                TIERS + "rules: [{name: all, per: global, limits: " + limits + ", queue: " + queue + "}]");
    }

    private void start(RuleSet rules) {
        limiter = new Limiter(rules, store, clock, new Limiter.Options(null, 8, 1_000));
    }

    /** Notes the answer as "client verdict at milliseconds", and a refusal's wait. */
    private CompletableFuture<Decision> arrive(String client) {
        CompletableFuture<Decision> answer = limiter.decide(Request.EMPTY.with("client", client), Asking.IN_TURN);
        var unused = answer.thenAccept(decision -> answers.add(client + " " + Words.of(decision.verdict()) + " at "
                + (clock.nowMicros() - Charges.START) / MILLI
                + (decision.waitMicros() > 0 ? " retry " + Micros.ceilMillis(decision.waitMicros()) : "")));
        return answer;
    }

    private void arriveAll(String... clients) {
        assertThat(Stream.of(clients).map(this::arrive).toList())
                .noneMatch(CompletableFuture::isCompletedExceptionally);
    }

    private List<String> afterAMinute() {
        clock.advance(Micros.MINUTE);
        assertThat(limiter.waiting()).isZero();
        return answers;
    }

    @Test
    void higherPriorityGoesFirstThenArrivalOrder() {
        start(global("1/s", "{wait: 10s, size: 10}"));
        arriveAll("a", "b", "c", "vip1", "vip2", "d");
        assertThat(afterAMinute())
                .containsExactly(
                        "a admitted at 0",
                        "vip1 admitted at 1000",
                        "vip2 admitted at 2000",
                        "b admitted at 3000",
                        "c admitted at 4000",
                        "d admitted at 5000");
        assertThat(Stream.of(Outcome.ALLOWED, Outcome.REFUSED)
                        .map(limiter.statistics().byRule().get("all")::count))
                .containsExactly(6L, 0L);
    }

    @Test
    void aNewcomerThatWouldFitDoesNotOvertakeUnlessItRanksHigher() {
        start(
                RuleSetReader.parse(
                        TIERS
                                + "rules: [{name: all, per: global, limits: 3/s, queue: {wait: 5s, size: 9}, overrides: [{match: {client: big}, cost: 3}]}]"));
        arriveAll("a", "big", "b", "vip1");
        assertThat(afterAMinute())
                .containsExactly("a admitted at 0", "vip1 admitted at 0", "big admitted at 1000", "b admitted at 2000");
    }

    @Test
    void aFullQueueRefusesNewcomersButAHigherPriorityDisplacesTheNewestOfTheLowest() {
        start(global("1/s", "{wait: 10s, size: 2}"));
        arriveAll("a", "b", "c", "d", "vip1");
        assertThat(afterAMinute())
                .containsExactly(
                        "a admitted at 0",
                        "d refused at 0 retry 3000",
                        "c refused at 0 retry 3000",
                        "vip1 admitted at 1000",
                        "b admitted at 2000");
    }

    @Test
    void aRequestThatCannotFitWithinTheWaitIsRefusedAtOnce() {
        start(global("2/10s", "{wait: 9s, size: 10}"));
        arriveAll("a");
        clock.advance(SECOND);
        arriveAll("b", "c", "d");
        assertThat(afterAMinute())
                .containsExactly(
                        "a admitted at 0",
                        "b admitted at 1000",
                        "d refused at 1000 retry 10000",
                        "c admitted at 10000");
    }

    @Test
    void aWaiterWhoseTimeRunsOutIsRefused() {
        start(global("1/s", "{wait: 1500ms, size: 10}"));
        arriveAll("a", "b");
        clock.advance(900 * MILLI);
        arriveAll("vip1", "vip2");
        assertThat(afterAMinute())
                .containsExactly(
                        "a admitted at 0",
                        "vip1 admitted at 1000",
                        "b refused at 1500 retry 1500",
                        "vip2 admitted at 2000");
    }

    @Test
    void aWaiterThatHangsUpIsNotCharged() {
        start(global("1/s", "{wait: 10s, size: 10}"));
        arriveAll("a");
        CompletableFuture<Decision> b = arrive("b");
        arriveAll("c");
        b.cancel(false);
        assertThat(limiter.waiting()).isEqualTo(1);
        assertThat(afterAMinute()).containsExactly("a admitted at 0", "c admitted at 1000");
    }

    @Test
    void norIsOneThatHangsUpWhileTheStoreDecides() {
        start(global("1/10s", "{wait: 20s, size: 10}"));
        arriveAll("a");
        CompletableFuture<Decision> b = arrive("b");
        clock.advance(9_500 * MILLI);
        storeDelay = 10 * MILLI;
        clock.advance(505 * MILLI);
        b.cancel(false);
        clock.advance(95 * MILLI);
        arriveAll("c");
        assertThat(afterAMinute()).containsExactly("a admitted at 0", "c admitted at 10110");
    }

    @Test
    void waitersFollowAReloadARefundAndAReset() {
        start(global("1/10s", "{wait: 1m, size: 10}"));
        arriveAll("a", "b", "c", "d", "e", "f");
        limiter.reload(global("2/10s", "{wait: 1m, size: 10}"));
        clock.advance(MILLI);
        limiter.decide(new Request().in(Mode.REFUND), Asking.AT_ONCE).join();
        clock.advance(MILLI);
        limiter.inspector()
                .reset(limiter.inspector().charge("all", Request.EMPTY))
                .join();
        clock.advance(MILLI);
        limiter.reload(RuleSetReader.parse("rules: [{name: all, per: global, limits: 2/10s}]"));
        assertThat(afterAMinute())
                .containsExactly(
                        "a admitted at 0",
                        "b admitted at 0",
                        "c admitted at 1",
                        "d admitted at 2",
                        "e admitted at 2",
                        "f refused at 3 retry 9999");
    }

    @Test
    void drainingAnswersWaitersAndThoseWhoWouldWait() {
        start(global("1/s", "{wait: 10s, size: 10}"));
        arriveAll("a", "b", "c");
        limiter.drain();
        arriveAll("d");
        assertThat(afterAMinute())
                .containsExactlyInAnyOrder("a admitted at 0", "b draining at 0", "c draining at 0", "d draining at 0");
    }

    @Test
    void aRuleWithoutAQueueRefusesAtOnceAndACheckNeverWaits() {
        start(
                RuleSetReader.parse(
                        "rules: [{name: all, per: global, limits: 1/s, queue: {wait: 9s, size: 9}}, {name: own, limits: 1/5s}]"));
        arriveAll("a", "a", "b");
        assertThat(limiter.decide(Request.EMPTY.with("client", "c"), Asking.AT_ONCE)
                        .join()
                        .allowed())
                .isFalse();
        assertThat(afterAMinute())
                .containsExactly("a admitted at 0", "a refused at 0 retry 5000", "b admitted at 1000");
    }

    @Test
    void aCheckDoesNotOvertakeAWaiterUnlessItIsFreeOrRanksHigher() {
        start(
                RuleSetReader.parse(
                        TIERS
                                + "rules: [{name: all, per: global, limits: 3/s, queue: {wait: 5s, size: 9}, overrides: [{match: {client: big}, cost: 3}]}]"));
        arriveAll("a", "big");
        assertThat(limiter.decide(Request.EMPTY, Asking.AT_ONCE).join().allowed())
                .isFalse();
        assertThat(limiter.decideTogether(List.of(Request.EMPTY))
                        .join()
                        .each()
                        .get(0)
                        .allowed())
                .isFalse();
        assertThat(limiter.decide(new Request().costing(0), Asking.AT_ONCE)
                        .join()
                        .allowed())
                .isTrue();
        assertThat(limiter.decide(Request.EMPTY.with("client", "vip1"), Asking.AT_ONCE)
                        .join()
                        .allowed())
                .isTrue();
    }

    @Test
    void aWaiterMovesToTheLineThatHoldsItUpAndBlocksNoOther() {
        start(
                RuleSetReader.parse(
                        "rules: [{name: all, per: global, limits: 1/s, queue: {wait: 20s, size: 9}}, {name: own, limits: 1/5s, queue: {wait: 20s, size: 9}}]"));
        arriveAll("a", "b", "b", "c");
        assertThat(afterAMinute())
                .containsExactly("a admitted at 0", "b admitted at 1000", "c admitted at 2000", "b admitted at 6000");
    }

    @Test
    void pastTheNodesCapRequestsAreRefusedAtOnce() {
        start(RuleSetReader.parse("rules: [{name: own, limits: 1/s, queue: {wait: 5s, size: 5}}]"));
        IntStream.range(0, 1_001).forEach(i -> arriveAll("c" + i, "c" + i));
        assertThat(limiter.waiting()).isEqualTo(1_000);
        assertThat(afterAMinute())
                .filteredOn(answer -> answer.contains("refused"))
                .containsExactly("c1000 refused at 0 retry 1000");
    }

    @ParameterizedTest
    @ValueSource(longs = {0, 40_000})
    void aSpikeIsAllAnsweredInOrderAtTheLimitsPace(long delay) {
        start(global("100/s", "{wait: 15s, size: 1000}"));
        storeDelay = delay;
        arriveAll(IntStream.range(0, 1_000).mapToObj(i -> "c" + i).toArray(String[]::new));
        afterAMinute();
        long[] millis = answers.stream()
                .mapToLong(answer -> Long.parseLong(answer.substring(answer.lastIndexOf(' ') + 1)))
                .toArray();
        for (int i = 0; i < 1_000; i++) {
            assertThat(answers.get(i)).startsWith("c" + i + " admitted");
            assertThat(millis[i] - (i < 100 ? millis[i] - 1_000 : millis[i - 100]))
                    .isBetween(1_000L, 1_000 + 3 * delay / MILLI);
        }
    }

    @Property(tries = 300, seed = "20260106")
    void whateverHappensEveryRequestIsAnsweredWithinItsWaitAndNoWindowGoesOver(@ForAll long seed) {
        SplittableRandom random = new SplittableRandom(seed);
        start(
                RuleSetReader.parse(
                        TIERS
                                + "rules: [{name: all, per: global, limits: 5/s, queue: {wait: 2s, size: 6}}, {name: own, limits: 2/s, queue: {wait: 1s, size: 2}}]"));
        storeDelay = random.nextBoolean() ? 20 * MILLI : 0;
        Admissions admissions = new Admissions();
        List<CompletableFuture<Decision>> all = new ArrayList<>();
        List<CompletableFuture<Void>> checks = new ArrayList<>();
        for (int i = 0; i < 150; i++) {
            clock.advance(random.nextLong(200 * MILLI));
            long asked = clock.nowMicros();
            all.add(arrive(List.of("a", "b", "c", "d", "vip1", "vip2").get(random.nextInt(6))));
            checks.add(all.get(i).thenAccept(decision -> {
                assertThat(clock.nowMicros() - asked).isLessThanOrEqualTo(2 * SECOND + 2 * storeDelay + 1);
                assertThat(decision.waitMicros() == 0).isEqualTo(decision.allowed());
                if (decision.allowed()) {
                    admissions.add(clock.nowMicros() - storeDelay, clock.nowMicros());
                }
            }));
            all.get(random.nextInt(all.size())).cancel(false);
        }
        afterAMinute();
        IntStream.range(0, all.size())
                .filter(i -> !all.get(i).isCancelled())
                .forEach(i -> assertThat(checks.get(i)).isCompleted());
        assertThat(admissions.busiestWindow(SECOND)).isBetween(4, 5);
    }

    @Test
    void anOutageThatLeavesTheRuleOutAdmitsANewcomerBehindAWaiter() {
        start(RuleSetReader.parse(
                "rules: [{name: all, per: global, limits: 2/3s, on-store-failure: allow, queue: {wait: 8s}}]"));
        arriveAll("a", "b", "c");
        storeIsDown = true;
        arriveAll("d");
        assertThat(afterAMinute())
                .containsExactly("a admitted at 0", "b admitted at 0", "d admitted at 0", "c admitted at 1000");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aQueueUnderAShareWorksLikeOneUnderTheSmallerLimit(boolean outage) {
        storeIsDown = outage;
        limiter = new Limiter(
                global("100/s", "{wait: 10s}"),
                outage ? store : memory,
                clock,
                new Limiter.Options(null, 8, 1_000, outage ? 1 : 0.1));
        arriveAll(IntStream.range(0, 60).mapToObj(i -> "c" + i).toArray(String[]::new));
        assertThat(afterAMinute())
                .isEqualTo(IntStream.range(0, 60)
                        .mapToObj(i -> "c" + i + " admitted at " + i / 10 * 1_000)
                        .toList());
    }

    @Test
    void aHangUpCancelsItsOwnChargeNotALaterOne() {
        start(global("2/10s", "{wait: 1ms}"));
        storeDelay = 200 * MILLI;
        CompletableFuture<Decision> w = arrive("w");
        clock.advance(150 * MILLI);
        arriveAll("x");
        w.cancel(false);
        clock.advance(9_900 * MILLI);
        arriveAll("y", "z");
        assertThat(afterAMinute())
                .containsExactly("x admitted at 350", "y admitted at 10250", "z refused at 10250 retry 100");
    }

    @Test
    void aWaiterGetsTheLimitsAndThePriorityOfItsNewTier() {
        String rules = """
                tiers: [{name: vip, match: {client: %s}, priority: 1}, {name: free}]
                rules: [{name: all, per: global, limits: 1/10s, queue: {wait: 1m}, overrides: [{match: {tier: vip}, limits: 9/10s}]}]
                """;
        start(RuleSetReader.parse(rules.formatted("nobody")));
        arriveAll("a", "b", "c");
        limiter.reload(RuleSetReader.parse(rules.formatted("c")));
        assertThat(afterAMinute()).containsExactly("a admitted at 0", "c admitted at 0", "b admitted at 10000");
    }

    @Test
    void aFaultInTheStoreIsNoOutageAndFailsOnlyTheWaiterThatMetIt() {
        start(global("1/s", "{wait: 10s}"));
        arriveAll("a");
        CompletableFuture<Decision> b = arrive("b");
        storeBug = new StackOverflowError();
        clock.advance(SECOND);
        assertThat(b).isCompletedExceptionally();
        storeBug = null;
        arriveAll("c", "d");
        assertThat(afterAMinute()).containsExactly("a admitted at 0", "c admitted at 1000", "d admitted at 2000");
    }

    @Test
    void anErrorInOneSerialTaskDoesNotStopTheNext() {
        SerialExecutor serial = new SerialExecutor(clock);
        serial.execute(() -> {
            throw new StackOverflowError();
        });
        serial.execute(() -> answers.add("ran"));
        assertThat(answers).containsExactly("ran");
    }

    @Test
    void oneThreadDoesNotRunTheTasksOfOthersWithoutEnd() {
        try (SystemClock real = new SystemClock()) {
            SerialExecutor serial = new SerialExecutor(real);
            Thread caller = Thread.currentThread();
            CompletableFuture<Void> done = new CompletableFuture<>();
            AtomicInteger runByCaller = new AtomicInteger();

            serial.execute(() -> {
                IntStream.range(0, 10_000)
                        .forEach(i -> serial.execute(() ->
                                runByCaller.addAndGet(Thread.currentThread().equals(caller) ? 1 : 0)));
                serial.execute(() -> done.complete(null));
            });

            assertThat(done).succeedsWithin(Duration.ofSeconds(30));
            assertThat(runByCaller).hasValueLessThan(100);
        }
    }
}
