package dev.sluice.store.redis;

import static dev.sluice.engine.decision.Charges.admits;
import static dev.sluice.engine.decision.Charges.limit;
import static dev.sluice.engine.decision.Charges.sliding;
import static dev.sluice.engine.decision.Charges.spec;
import static dev.sluice.support.time.Micros.SECOND;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Child;
import dev.sluice.engine.Plans;
import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Charges;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Reading;
import dev.sluice.engine.decision.Store;
import dev.sluice.engine.decision.StoreContract;
import dev.sluice.engine.decision.Timeline;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.rules.limit.Algorithm;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.Mode;
import dev.sluice.rules.limit.Sharing;
import dev.sluice.rules.request.Request;
import dev.sluice.store.algorithm.Entry;
import dev.sluice.store.fallback.Fallback;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.store.shared.SharedStore;
import dev.sluice.support.text.Words;
import dev.sluice.support.time.ManualClock;
import dev.sluice.support.time.Micros;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class RedisStoreTest extends StoreContract {
    private static final Limit LIMIT = limit(3, 10);

    @AutoClose
    private static RedisRig rig;

    private ManualClock clock;
    private Store store;

    @BeforeAll
    static void start() {
        rig = new RedisRig();
    }

    @Override
    protected Store newStore(ManualClock testClock) {
        clock = testClock;
        store = rig.emptyStore(testClock);
        return store;
    }

    @AfterEach
    void everyKeyExpires() {
        assertThat(rig.redis.counterKeys())
                .allSatisfy(key -> assertThat(rig.redis.number("PTTL", key)).isPositive());
    }

    private static long millisToLive() {
        return rig.redis.number("PTTL", rig.redis.counterKeys().get(0)) - RedisRig.EXTRA_MILLIS;
    }

    @Test
    void seededTimelinesGiveTheSameDecisionsAsMemory() {
        for (long seed = 0; seed < 300; seed++) {
            ManualClock shared = new ManualClock(Charges.START);
            new Timeline(seed, true)
                    .play(shared, rig.emptyStore(shared), new MemoryStore(shared, Long.MAX_VALUE), () -> {});
            everyKeyExpires();
        }
    }

    /** Users have these keys in their Redis. A change here needs a new version in the prefix, and a migration. */
    @Test
    void theStoredFormatIsVersion1() {
        Map<String, String> stored = new TreeMap<>();
        for (Algorithm algorithm : Algorithm.values()) {
            RuleSet rules = RuleSetReader.parse(
                    "rules: [{name: search, limits: 3/10s, algorithm: " + Words.of(algorithm) + "}]");
            for (long cost = 1; cost <= 2; cost++) {
                admits(
                        store,
                        new Plans(rules, 1, null)
                                .charge(
                                        "search",
                                        new Request().set("client", "ana").costing(cost)));
            }
        }
        IntStream.range(0, 20).forEach(i -> admits(store, sliding("long", "ana", limit(100, 10))));
        rig.redis
                .counterKeys()
                .forEach(key -> stored.put(
                        key, HexFormat.of().formatHex(rig.redis.text("GET", key).getBytes(ISO_8859_1))));
        assertThat(stored.entrySet().stream()
                        .map(entry -> entry.getKey() + " " + entry.getValue())
                        .toList())
                .containsExactlyElementsOf(formatOne());
    }

    @Test
    void whatTheFirstReleaseStoredIsReadWithItsCounts() {
        formatOne().stream()
                .map(line -> line.split(" ", 2))
                .forEach(pair -> rig.redis.call(
                        "SET", pair[0], new String(HexFormat.of().parseHex(pair[1]), ISO_8859_1), "PX", 3_600_000));
        assertThat(Stream.of("sliding-window", "token-bucket", "fixed-window")
                        .map(algorithm -> RuleSetReader.parse(
                                "rules: [{name: search, limits: 3/10s, algorithm: " + algorithm + "}]"))
                        .map(rules -> Charges.peek(
                                        store,
                                        new Plans(rules, 1, null).charge("search", Request.EMPTY.with("client", "ana")))
                                .used()))
                .containsExactly(3L, 3L, 3L);
        assertThat(Charges.peek(store, sliding("long", "ana", limit(100, 10))).used())
                .isEqualTo(20);
    }

    @ParameterizedTest
    @CsvSource({"SLIDING_WINDOW, 31, 11", "TOKEN_BUCKET, 11, 0", "FIXED_WINDOW, 11, 11"})
    void aBackfillAddsChargesOnceAtTheirOwnTimes(Algorithm algorithm, long usedNow, long usedLater) {
        Limit limit = limit(100, 10);
        Charge charge = Charges.charge(spec("r", algorithm, limit), "ana", List.of(limit), 1);
        clock.advance(2 * SECOND);
        admits(store, charge);
        for (int repeat = 0; repeat < 2; repeat++) {
            rig.counters()
                    .backfill(
                            charge, List.of(new Entry(11 * SECOND, 40), new Entry(7 * SECOND, 20), new Entry(0, 10)), 7)
                    .join();
        }
        assertThat(Charges.peek(store, charge).used()).isEqualTo(usedNow);
        clock.advance(3 * SECOND);
        assertThat(Charges.peek(store, charge).used()).isEqualTo(usedLater);
    }

    private static List<String> formatOne() {
        try {
            return Files.readAllLines(Path.of("src/test/resources/redis-format-1.txt"));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @ParameterizedTest
    @EnumSource
    void aLengthenedWindowExtendsEvenAnIdleKey(Algorithm algorithm) {
        CounterSpec before = spec("r", algorithm, LIMIT);
        store.configure(List.of(before));
        admits(store, Charges.charge(before, "ana", List.of(LIMIT), 1));
        assertThat(millisToLive()).isLessThan(11_000);

        store.configure(List.of(spec("r", algorithm, limit(3, 1_000))));
        Child.eventually(() -> millisToLive() > 900_000);
    }

    @Test
    void aLengthenedWindowExtendsAnOpenHold() {
        Charge held = sliding("r", "ana", LIMIT).held();
        store.configure(List.of(held.spec()));
        admits(store, held);

        store.configure(List.of(spec("r", Algorithm.SLIDING_WINDOW, limit(3, 1_000))));

        Child.eventually(() ->
                rig.redis.number("PTTL", Keys.marker(RedisRig.KEYS.of(held), held.storedId())) < 1_000_001);
        assertThat(rig.redis.number("PTTL", Keys.marker(RedisRig.KEYS.of(held), held.storedId())))
                .isGreaterThan(900_000);
        // The counter is extended last, and that call must not arrive after the next test has emptied Redis.
        Child.eventually(() -> rig.redis.number("PTTL", RedisRig.KEYS.of(held)) - RedisRig.EXTRA_MILLIS > 900_000);
    }

    @Test
    void aHoldLastsAsLongAsItsSpecAllowsAndAnEditExtendsIt() {
        Limit daily = limit(3, 86_400);
        CounterSpec spec = spec("r", Algorithm.SLIDING_WINDOW, daily).withMaxHold(2 * Micros.HOUR);
        Charge held = Charges.charge(spec, "ana", List.of(daily), 1).held();
        String marker = Keys.marker(RedisRig.KEYS.of(held), held.storedId());
        store.configure(List.of(spec));
        admits(store, held);
        assertThat(rig.redis.number("PTTL", marker) - RedisRig.EXTRA_MILLIS).isBetween(7_000_000L, 7_200_000L);

        long calls = rig.redis.scriptCalls();
        store.configure(List.of(spec.withMaxHold(6 * Micros.HOUR)));

        // The last step of an edit is a call of the script for each counter.
        Child.eventually(() -> rig.redis.scriptCalls() > calls);
        assertThat(rig.redis.number("PTTL", marker)).isGreaterThan(21_000_000);
    }

    @Test
    void aRulesFirstCalendarExtendsEvenAnIdleKey() {
        Limit limit = new Limit(1, Limit.MONTH);
        Charge plain = Charges.charge(spec("r", Algorithm.FIXED_WINDOW, limit), "ana", List.of(limit), 1);
        store.configure(List.of(plain.spec()));
        admits(store, plain);
        store.configure(List.of(Charges.onDay(15, plain).spec()));
        Child.eventually(() -> millisToLive() > 33 * Micros.DAY / Micros.MILLI);
    }

    @Test
    void aRefusalUnderALengthenedWindowExtendsTheKey() {
        admits(store, sliding("r", "ana", limit(1, 10)));
        assertThat(admits(store, sliding("r", "ana", limit(1, 1_000)))).isFalse();
        assertThat(millisToLive()).isGreaterThan(900_000);
    }

    @ParameterizedTest
    @EnumSource
    void aClockThatStepsBackFreesNobodyAndNobodyWaitsLongerThanAWindow(Algorithm algorithm) {
        Limit one = limit(1, 10);
        Charge charge = Charges.charge(spec("r", algorithm, one), "ana", List.of(one), 1);
        admits(store, charge);
        rig.setTime(clock.nowMicros() - Micros.HOUR);
        Decision result = rig.counters()
                .participants(List.of(charge), Mode.CONSUME)
                .get(0)
                .decide(Mode.CONSUME)
                .join();
        assertThat(result.verdict()).isEqualTo(Verdict.REFUSED);
        assertThat(result.waitMicros()).isEqualTo(10 * Micros.SECOND);
        rig.setTime(clock.nowMicros() - Micros.HOUR + 10 * Micros.SECOND);
        assertThat(rig.counters()
                        .participants(List.of(charge), Mode.CONSUME)
                        .get(0)
                        .decide(Mode.CONSUME)
                        .join()
                        .allowed())
                .isTrue();
    }

    @Test
    void aReplyThatCannotBeReadFailsEveryCallOfItsBatchAndIsNoOutage() {
        try (RedisRig broken = new RedisRig(script -> script.replace("return reply", "return {now, 0}"))) {
            Store garbled = broken.emptyStore(clock);
            List<CompletableFuture<Decision>> answers = IntStream.range(0, 50)
                    .mapToObj(i -> garbled.decide(List.of(sliding("r", "c" + i, LIMIT)), Mode.CONSUME))
                    .toList();
            assertThat(answers)
                    .allSatisfy(answer -> assertThat(answer)
                            .failsWithin(Duration.ofSeconds(30))
                            .withThrowableThat()
                            .withCauseInstanceOf(NoSuchElementException.class));
        }
    }

    @Test
    void aSlotThatArrivesTwiceOrAfterItWasGivenUpIsNotTakenAgain() {
        CounterSpec slots = spec(
                "r",
                Algorithm.SLIDING_WINDOW,
                new Sharing(Sharing.Sync.EXACT, 0, Sharing.OnFailure.LOCAL, false, true, false, false),
                LIMIT);
        Charge twice = Charges.charge(slots, "ana", List.of(LIMIT), 1).held();
        Charge givenUp = twice.held();
        store.settle(givenUp.answered(List.of(new Reading(LIMIT, 2, 0, 0)), null), 0)
                .join();

        Stream.of(twice, twice, givenUp).forEach(charge -> admits(store, charge));

        assertThat(Charges.peek(store, twice).used()).isEqualTo(1);
    }

    @Test
    void aLedgerTakesWriteBacksEditsAndLeases() {
        Limit limit = limit(1_000, 10);
        Charge charge = sliding("r", "ana", limit);
        for (int i = 0; i < 200; i++) {
            clock.advance(10 * Micros.MILLI);
            admits(store, charge.held());
        }
        rig.counters()
                .backfill(
                        charge,
                        List.of(
                                new Entry(11 * SECOND, 500),
                                new Entry(5 * SECOND, 40),
                                new Entry(SECOND, 20),
                                new Entry(0, 10)),
                        7)
                .join();
        assertThat(Charges.peek(store, charge).used()).isEqualTo(270);

        Limit shorter = limit(1_000, 1);
        Charge edited = Charges.charge(spec("r", Algorithm.SLIDING_WINDOW, shorter, limit), "ana", List.of(shorter), 1);
        assertThat(Charges.peek(store, edited).used()).isEqualTo(110);

        Sharing leased = new Sharing(Sharing.Sync.LEASE, 0, Sharing.OnFailure.LOCAL, false);
        Charge inALog = Charges.charge(spec("r", Algorithm.SLIDING_WINDOW, leased, limit), "ana", List.of(limit), 1);
        clock.advance(5 * SECOND);
        assertThat(Charges.peek(store, inALog).used()).isEqualTo(230);
        assertThat(Charges.peek(store, charge).used()).isEqualTo(230);
    }

    @Test
    void aLogOfMillionsStopsGrowingAndStillCountsEveryRequest() {
        Limit limit = limit(2_000_000, 86_400);
        Charge like = sliding("r", "", limit);
        for (int burst = 0; burst < 200; burst++) {
            clock.advance(Micros.MILLI);
            Stream.generate(() -> like)
                    .limit(10_000)
                    .map(charge -> store.decide(List.of(charge), Mode.CONSUME))
                    .toList()
                    .forEach(CompletableFuture::join);
            assertThat(rig.redis.number("STRLEN", rig.redis.counterKeys().get(0)))
                    .isLessThan(10_000_000);
        }
        assertThat(Charges.decide(store, Mode.CONSUME, like).waitMicros()).isEqualTo(Micros.DAY - 199 * Micros.MILLI);
    }

    @Test
    void aConnectionThatRedisClosedWhileIdleIsOpenedAgain() {
        long closed = rig.redis.number("CLIENT", "KILL", "TYPE", "normal");
        rig.drain();
        assertThat(closed).isPositive();
        assertThat(admits(store, sliding("r", "ana", LIMIT))).isTrue();
    }

    private SharedStore shared() {
        return new SharedStore(rig.counters(), new Fallback(new MemoryStore(clock, 0), spec -> 1, clock), clock);
    }

    @Test
    void aRefusalIsRepeatedLocallyForAtMostASecond() {
        rig.setTime(clock.nowMicros());
        Store node = shared();
        IntStream.range(0, 3).forEach(i -> admits(node, sliding("r", "ana", LIMIT)));
        long calls = rig.redis.scriptCalls();
        for (int i = 0; i < 10_000; i++) {
            Decision result = Charges.decide(node, Mode.CONSUME, sliding("r", "ana", LIMIT));
            assertThat(result.allowed()).isFalse();
            assertThat(result.waitMicros()).isEqualTo(Charges.START + LIMIT.windowMicros() - clock.nowMicros());
            clock.advance(100);
        }
        assertThat(rig.redis.scriptCalls() - calls).isEqualTo(1);

        // Another node resets the counter.
        store.reset(sliding("r", "ana", LIMIT).spec(), CounterKey.of("ana")).join();
        assertThat(admits(node, sliding("r", "ana", LIMIT))).isTrue();
    }

    @Test
    void aRefundAResetOrARaisedLimitVoidsARepeatedRefusalAtOnce() {
        rig.setTime(clock.nowMicros());
        Store node = shared();
        Supplier<Charge> charge = () -> sliding("r", "ana", limit(1, 10));
        List<Runnable> reliefs = List.of(
                () -> node.decide(List.of(charge.get()), Mode.REFUND).join(),
                () -> node.reset(charge.get().spec(), CounterKey.of("ana")).join());
        admits(node, charge.get());
        for (Runnable relief : reliefs) {
            assertThat(admits(node, charge.get())).isFalse();
            relief.run();
            assertThat(admits(node, charge.get())).isTrue();
        }
        assertThat(admits(node, charge.get())).isFalse();
        assertThat(admits(node, sliding("r", "ana", limit(2, 10)))).isTrue();
    }
}
