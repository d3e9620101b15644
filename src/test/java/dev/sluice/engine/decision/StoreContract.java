package dev.sluice.engine.decision;

import static dev.sluice.engine.decision.Charges.admits;
import static dev.sluice.engine.decision.Charges.limit;
import static dev.sluice.engine.decision.Charges.sliding;
import static dev.sluice.engine.decision.Charges.spec;
import static dev.sluice.support.time.Micros.SECOND;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.rules.limit.Algorithm;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.Mode;
import dev.sluice.rules.limit.QuotaCalendar;
import dev.sluice.rules.limit.Sharing;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.support.time.ManualClock;
import dev.sluice.support.time.Micros;
import java.time.DayOfWeek;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneId;
import java.time.temporal.ChronoUnit;
import java.time.zone.ZoneOffsetTransition;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What every store must do. A store joins by supplying a factory. */
public abstract class StoreContract {
    private static final Limit THREE_IN_TEN = limit(3, 10);

    private final ManualClock clock = new ManualClock(Charges.START);
    private Store store;

    /** An empty store on this clock. */
    protected abstract Store newStore(ManualClock clock);

    @BeforeEach
    void open() {
        store = newStore(clock);
    }

    private Decision decide(Mode mode, CounterSpec spec, long cost, Limit... limits) {
        Decision result = Charges.decide(store, mode, Charges.charge(spec, "ana", List.of(limits), cost));
        assertThat(result.verdict()).isEqualTo(result.waitMicros() == 0 ? Verdict.ADMITTED : Verdict.REFUSED);
        return result;
    }

    private Reading ask(Mode mode, CounterSpec spec, long cost, Limit limit) {
        return Charges.reading(decide(mode, spec, cost, limit));
    }

    private long waitAt(long millis, CounterSpec spec, Limit limit) {
        clock.advanceTo(Charges.START + millis * Micros.MILLI);
        return ask(Mode.CONSUME, spec, 1, limit).waitMicros() / Micros.MILLI;
    }

    @Test
    void slidingWindowFreesEachRequestOneWindowLater() {
        CounterSpec log = spec("r", Algorithm.SLIDING_WINDOW, THREE_IN_TEN);
        assertThat(LongStream.of(0, 5_000, 9_000, 9_000, 10_000, 12_500, 15_000)
                        .map(at -> waitAt(at, log, THREE_IN_TEN))
                        .toArray())
                .containsExactly(0, 0, 0, 1_000, 0, 2_500, 0);
    }

    @Test
    void tokenBucketBurstsThenRefillsContinuously() {
        Limit limit = new Limit(2, SECOND, 3);
        CounterSpec bucket = spec("r", Algorithm.TOKEN_BUCKET, limit);
        assertThat(LongStream.of(0, 0, 0, 0, 400, 500, 500)
                        .map(at -> waitAt(at, bucket, limit))
                        .toArray())
                .containsExactly(0, 0, 0, 500, 100, 0, 500);
    }

    @Test
    void fixedWindowStartsOverAtTheBoundary() {
        Limit limit = limit(2, 10);
        CounterSpec fixed = spec("r", Algorithm.FIXED_WINDOW, limit);
        assertThat(LongStream.of(9_000, 9_000, 9_500, 10_000, 10_000, 10_000)
                        .map(at -> waitAt(at, fixed, limit))
                        .toArray())
                .containsExactly(0, 0, 500, 0, 0, 10_000);
    }

    @ParameterizedTest
    @CsvSource({"2028-02-01T00:00:00Z,29", "2027-02-28T00:00:00Z,1", "2027-12-31T00:00:00Z,1", "2100-02-01T00:00:00Z,28"
    })
    void aMonthIsTheCalendarMonth(Instant now, long daysLeft) {
        Limit monthly = new Limit(1, Limit.MONTH);
        CounterSpec fixed = spec("r", Algorithm.FIXED_WINDOW, monthly);
        clock.advanceTo(Micros.of(now));
        ask(Mode.CONSUME, fixed, 1, monthly);
        assertThat(ask(Mode.CONSUME, fixed, 1, monthly).waitMicros()).isEqualTo(daysLeft * Micros.DAY);
    }

    @Test
    void aClientRefusedAThousandTimesTakesNothingFromASharedLimit() {
        Limit shared = limit(5, 10);
        long admitted = IntStream.range(0, 1_003)
                .filter(i -> admits(store, sliding("all", "", shared), sliding("own", "ana", THREE_IN_TEN)))
                .count();
        assertThat(admitted).isEqualTo(3);
        Decision next =
                Charges.decide(store, Mode.CONSUME, sliding("all", "", shared), sliding("own", "ben", THREE_IN_TEN));
        assertThat(next.allowed()).isTrue();
        assertThat(Charges.reading(next).remaining()).isEqualTo(1);
    }

    @ParameterizedTest
    @EnumSource
    void modesPeekForceAndRefund(Algorithm algorithm) {
        CounterSpec spec = spec("r", algorithm, THREE_IN_TEN);
        assertThat(ask(Mode.PEEK, spec, 3, THREE_IN_TEN).remaining()).isEqualTo(3);
        assertThat(ask(Mode.CONSUME, spec, 4, THREE_IN_TEN).waitMicros()).isEqualTo(Micros.NEVER);
        assertThat(ask(Mode.FORCE, spec, 7, THREE_IN_TEN).remaining()).isZero();
        assertThat(ask(Mode.CONSUME, spec, 0, THREE_IN_TEN).waitMicros()).isPositive();
        assertThat(ask(Mode.REFUND, spec, 5, THREE_IN_TEN).remaining()).isEqualTo(1);
        assertThat(ask(Mode.REFUND, spec, 100, THREE_IN_TEN).remaining()).isEqualTo(3);
        assertThat(ask(Mode.CONSUME, spec, 3, THREE_IN_TEN).remaining()).isZero();
    }

    @ParameterizedTest
    @EnumSource
    void aClientThatChangesTierKeepsItsHistory(Algorithm algorithm) {
        Limit gold = limit(100, 60);
        CounterSpec spec = spec("r", algorithm, THREE_IN_TEN, gold);
        ask(Mode.CONSUME, spec, 3, THREE_IN_TEN);
        assertThat(ask(Mode.CONSUME, spec, 1, gold).remaining()).isEqualTo(96);
        clock.advance(SECOND);
        assertThat(ask(Mode.CONSUME, spec, 1, THREE_IN_TEN).waitMicros()).isPositive();
    }

    @ParameterizedTest
    @EnumSource
    void anEditedWindowKeepsTheHistory(Algorithm algorithm) {
        ask(Mode.CONSUME, spec("r", algorithm, THREE_IN_TEN), 3, THREE_IN_TEN);
        Limit longer = limit(3, 100);
        CounterSpec edited = spec("r", algorithm, longer);
        store.configure(List.of(edited));
        clock.advance(20 * SECOND);
        assertThat(ask(Mode.CONSUME, edited, 1, longer).waitMicros()).isPositive();
    }

    @ParameterizedTest
    @EnumSource
    void resetForgetsOneCounter(Algorithm algorithm) {
        CounterSpec spec = spec("r", algorithm, THREE_IN_TEN);
        Charge ben = Charges.charge(spec, "ben", List.of(THREE_IN_TEN), 3);
        assertThat(admits(store, ben)).isTrue();
        ask(Mode.CONSUME, spec, 3, THREE_IN_TEN);
        store.reset(spec, CounterKey.of("ana")).join();
        assertThat(ask(Mode.CONSUME, spec, 1, THREE_IN_TEN).remaining()).isEqualTo(2);
        assertThat(admits(store, ben)).isFalse();
    }

    @ParameterizedTest
    @EnumSource
    void racingRequestsGetExactlyTheLimitAndEachCountOnce(Algorithm algorithm) {
        Limit limit = limit(500, 10);
        CounterSpec spec = spec("r", algorithm, limit);
        List<Long> remaining = IntStream.range(0, 2_000)
                .parallel()
                .mapToObj(i -> Charges.charge(spec, "ana", List.of(limit), 1))
                .map(charge -> store.decide(List.of(charge), Mode.CONSUME)
                        .thenApply(result ->
                                result.allowed() ? Charges.reading(result).remaining() : -1))
                .toList()
                .stream()
                .map(CompletableFuture::join)
                .filter(left -> left >= 0)
                .sorted()
                .toList();
        assertThat(remaining).isEqualTo(LongStream.range(0, 500).boxed().toList());
    }

    @Test
    void aLongLogStaysExactAsItTurnsOver() {
        Limit limit = limit(300, 10);
        Store model = new NaiveStore(clock);
        SplittableRandom random = new SplittableRandom(1);
        for (int i = 0; i < 2_500; i++) {
            clock.advance(random.nextLong(i % 1_000 < 800 ? 50_000 : 500_000));
            long cost = i > 1_500 && i % 50 == 0 ? 7 : 1;
            Mode mode = i % 97 == 0 ? Mode.REFUND : Mode.CONSUME;
            CounterSpec spec = spec("r", Algorithm.SLIDING_WINDOW, limit);
            Decision expected = Charges.decide(model, mode, Charges.charge(spec, "ana", List.of(limit), cost));
            assertThat(ask(mode, spec, cost, limit)).isEqualTo(Charges.reading(expected));
        }
    }

    @Test
    void aLongLogStaysExactUnderBurstsOfLikeRequests() {
        Limit limit = limit(1_000, 10);
        Store model = new MemoryStore(clock, Long.MAX_VALUE);
        SplittableRandom random = new SplittableRandom(2);
        List<Limit> limits = List.of(limit);
        CounterSpec spec = spec("r", Algorithm.SLIDING_WINDOW, limit);
        for (int burst = 0; burst < 600; burst++) {
            clock.advance(random.nextLong(burst % 100 == 99 ? 9 * SECOND : SECOND / 2));
            Charge charge = Charges.charge(spec, "ana", limits, 1);
            List<CompletableFuture<Decision>> answers = Stream.generate(
                            () -> store.decide(List.of(charge), Mode.CONSUME))
                    .limit(random.nextInt(1, 50))
                    .toList();
            for (CompletableFuture<Decision> actual : answers) {
                assertThat(Charges.contents(actual.join()))
                        .isEqualTo(Charges.contents(Charges.decide(model, Mode.CONSUME, charge)));
            }
        }
    }

    @Test
    void aPermitCancelsItsOwnChargeNotALaterOne() {
        CounterSpec log = spec("r", Algorithm.SLIDING_WINDOW, THREE_IN_TEN);
        Decision first = decide(Mode.CONSUME, log, 1, THREE_IN_TEN);
        clock.advance(4 * SECOND);
        decide(Mode.CONSUME, log, 1, THREE_IN_TEN);
        Charges.settle(store, first, 0).join();
        assertThat(ask(Mode.PEEK, log, 1, THREE_IN_TEN)).isEqualTo(new Reading(THREE_IN_TEN, 2, 10 * SECOND, 0));
    }

    @ParameterizedTest
    @EnumSource
    void aPermitSettlesItsCostUpOrDown(Algorithm algorithm) {
        Limit limit = limit(1_000, 3);
        CounterSpec spec = spec("r", algorithm, limit);
        Charges.settle(store, decide(Mode.CONSUME, spec, 900, limit), 100).join();
        assertThat(ask(Mode.PEEK, spec, 0, limit).available()).isEqualTo(900);
        Charges.settle(store, decide(Mode.CONSUME, spec, 0, limit), 1_000).join();
        assertThat(ask(Mode.PEEK, spec, 0, limit).available()).isEqualTo(-100);
    }

    @ParameterizedTest
    @EnumSource
    void aLateSettlementLeavesTheNextWindowsChargesAlone(Algorithm algorithm) {
        Limit limit = limit(1_000, 3);
        CounterSpec spec = spec("r", algorithm, limit);
        Decision early = decide(Mode.CONSUME, spec, 900, limit);
        clock.advance(3 * SECOND);
        assertThat(decide(Mode.CONSUME, spec, 1_000, limit).allowed()).isTrue();
        Charges.settle(store, early, 100).join();
        assertThat(ask(Mode.PEEK, spec, 0, limit).available()).isZero();
    }

    @ParameterizedTest
    @EnumSource
    void whatACostExceedsItsChargeByCountsFromTheSettlement(Algorithm algorithm) {
        Limit limit = limit(1_000, 3);
        CounterSpec spec = spec("r", algorithm, limit);
        Decision early = decide(Mode.CONSUME, spec, 100, limit);
        clock.advance(30 * SECOND);

        Charges.settle(store, early, 900).join();

        assertThat(ask(Mode.PEEK, spec, 0, limit).used()).isEqualTo(800);
    }

    @Test
    void aReceiptKeepsItsAnswerWhenItsChargeIsAskedAgain() {
        Charge charge = sliding("r", "ana", THREE_IN_TEN);
        List<Decision> decisions = Stream.generate(() -> Charges.decide(store, Mode.CONSUME, charge))
                .limit(4)
                .toList();

        assertThat(decisions)
                .map(decision -> Charges.reading(decision).remaining())
                .containsExactly(2L, 1L, 0L, 0L);
        assertThat(decisions).map(decision -> decision.charged().size()).containsExactly(1, 1, 1, 0);
    }

    @Test
    void aRefusalAndAPeekHaveNothingToCancel() {
        CounterSpec log = spec("r", Algorithm.SLIDING_WINDOW, THREE_IN_TEN);
        assertThat(decide(Mode.PEEK, log, 1, THREE_IN_TEN).charged()).isEmpty();
        assertThat(decide(Mode.CONSUME, log, 4, THREE_IN_TEN).charged()).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 3})
    void aLongLogStaysExactWhilePermitsAreSettledInAnyOrder(int greatestCost) {
        Limit limit = limit(400, 10);
        Store model = new NaiveStore(clock);
        SplittableRandom random = new SplittableRandom(3);
        CounterSpec spec = spec("r", Algorithm.SLIDING_WINDOW, limit);
        List<List<Decision>> open = new ArrayList<>();
        for (int i = 0; i < 1_500; i++) {
            clock.advance(random.nextInt(3) * random.nextLong(30_000));
            Charge charge = Charges.charge(spec, "ana", List.of(limit), random.nextInt(greatestCost) + 1L);
            Decision actual = Charges.decide(store, Mode.CONSUME, charge);
            Decision expected = Charges.decide(model, Mode.CONSUME, charge);
            assertThat(Charges.contents(actual)).isEqualTo(Charges.contents(expected));
            open.add(List.of(actual, expected));
            if (i > 100 && random.nextInt(3) > 0) {
                List<Decision> twins = open.remove(random.nextInt(open.size()));
                long cost = random.nextInt(greatestCost);
                Charges.settle(store, twins.get(0), cost).join();
                Charges.settle(model, twins.get(1), cost).join();
            }
        }
    }

    private Charge hold(CounterSpec spec, Limit limit, long cost) {
        return Charges.decide(
                        store,
                        Mode.CONSUME,
                        Charges.charge(spec, "ana", List.of(limit), cost).held())
                .receipts()
                .get(0);
    }

    @ParameterizedTest
    @EnumSource
    void aRepeatedSettlementOfAHoldChangesNothing(Algorithm algorithm) {
        Limit limit = limit(100, 10);
        CounterSpec spec = spec("r", algorithm, limit);
        Charge lowered = hold(spec, limit, 10);
        Charge kept = hold(spec, limit, 10);
        Charge raised = hold(spec, limit, 0);

        assertThat(store.settle(kept.withCost(20), 0).join())
                .as("a hold with another cost")
                .isFalse();
        for (boolean first : List.of(true, false)) {
            assertThat(store.settle(lowered, 4).join()).isEqualTo(first);
            assertThat(store.settle(kept, first ? 10 : 0).join()).isEqualTo(first);
            assertThat(store.settle(raised, 30).join()).isEqualTo(first);
            assertThat(ask(Mode.PEEK, spec, 0, limit).used()).isEqualTo(44);
        }
    }

    @ParameterizedTest
    @EnumSource
    void aLateSettlementOfAHoldLeavesLaterChargesAlone(Algorithm algorithm) {
        Limit limit = limit(100, 10);
        CounterSpec spec = spec("r", algorithm, limit);
        Charge late = hold(spec, limit, 60);
        clock.advance(10 * SECOND);
        hold(spec, limit, 100);

        store.settle(late, 0).join();

        assertThat(ask(Mode.PEEK, spec, 0, limit).used()).isEqualTo(100);
    }

    @ParameterizedTest
    @EnumSource
    void aHoldLastsOverAnHourIfItsSpecSaysSo(Algorithm algorithm) {
        Limit limit = limit(100, 366 * 86_400);
        CounterSpec spec = spec("r", algorithm, limit).withMaxHold(6 * 3_600 * SECOND);
        Charge slow = hold(spec, limit, 10);
        clock.advance(2 * 3_600 * SECOND);
        hold(spec, limit, 1);

        assertThat(store.settle(slow, 70).join()).isTrue();
        assertThat(ask(Mode.PEEK, spec, 0, limit).used()).isEqualTo(71);
    }

    @Test
    void aSlotWhoseReleaseIsLostFreesItselfAndOneThatWasNeverTakenFreesNoOther() {
        Limit two = limit(2, 10);
        CounterSpec slots = spec(
                "r",
                Algorithm.SLIDING_WINDOW,
                new Sharing(Sharing.Sync.EXACT, 0, Sharing.OnFailure.LOCAL, false, true, false, false),
                two);
        Charge lost = hold(slots, two, 1);

        assertThat(store.settle(lost.held(), 0).join()).isFalse();
        assertThat(ask(Mode.PEEK, slots, 1, two).used()).isEqualTo(1);

        clock.advance(10 * SECOND);
        hold(slots, two, 1);
        assertThat(store.settle(lost, 0).join()).isFalse();
        assertThat(ask(Mode.PEEK, slots, 1, two).used()).isEqualTo(1);
    }

    /** The log is long enough to change its form. It turns over many times, under two windows, with refunds in between. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aLongLogStaysExactWhileOldChargesAreCorrected(boolean held) {
        List<Limit> limits = List.of(limit(400, 3), limit(1_200, 10));
        Sharing reported = new Sharing(Sharing.Sync.EXACT, 0, Sharing.OnFailure.LOCAL, false, false, false, true);
        CounterSpec spec = spec("r", Algorithm.SLIDING_WINDOW, reported, limits.get(0), limits.get(1));
        Store model = new NaiveStore(clock);
        SplittableRandom random = new SplittableRandom(4);
        List<List<Charge>> open = new ArrayList<>();
        for (int i = 0; i < 3_000; i++) {
            clock.advance(i % 1_400 == 1_399 ? 9 * SECOND : random.nextInt(3) * random.nextLong(25_000));
            Charge charge = Charges.charge(spec, "ana", limits, random.nextInt(i % 100 == 0 ? 300 : 5));
            Mode mode = i > 2_500 && i % 20 == 0 ? Mode.REFUND : Mode.CONSUME;
            Decision actual = Charges.decide(store, mode, held ? charge.held() : charge);
            Decision expected = Charges.decide(model, mode, charge);
            assertThat(actual.readings()).as("step %d", i).isEqualTo(expected.readings());
            if (actual.allowed() && mode.charges()) {
                open.add(List.of(actual.receipts().get(0), expected.receipts().get(0)));
            }
            if (i < 2_500 && open.size() > 250) {
                List<Charge> twins = open.remove(random.nextInt(open.size()));
                long cost = i > 1_500 ? 0 : random.nextInt(8);
                store.settle(twins.get(0), cost).join();
                model.settle(twins.get(1), cost).join();
            }
        }
    }

    private static final List<ZoneId> ZONES = Stream.of(
                    "UTC",
                    "America/New_York",
                    "Asia/Kolkata",
                    "Asia/Kathmandu",
                    "Australia/Lord_Howe",
                    "America/Havana",
                    "America/Santiago",
                    "Europe/Dublin",
                    "Pacific/Kiritimati",
                    "Etc/GMT+12")
            .map(ZoneId::of)
            .toList();

    private Decision decide(Mode mode, Limit limit, QuotaCalendar calendar) {
        CounterSpec spec = spec("r", Algorithm.FIXED_WINDOW, limit);
        return Charges.decide(
                store, mode, Charges.charge(spec, "ana", List.of(limit), 1).withCalendar(calendar));
    }

    /** Walks through the days, which is slow and obvious. */
    private static long nextReset(long window, QuotaCalendar calendar, long nowMicros) {
        Instant now = Instant.EPOCH.plus(nowMicros, ChronoUnit.MICROS);
        return now.atZone(calendar.zone())
                .toLocalDate()
                .datesUntil(LocalDate.of(2200, 1, 1))
                .filter(date -> window != Limit.WEEK || date.getDayOfWeek() == DayOfWeek.MONDAY)
                .filter(date ->
                        window != Limit.MONTH || date.getDayOfMonth() == Math.min(calendar.day(), date.lengthOfMonth()))
                .flatMap(date -> Stream.of(
                                date.atStartOfDay(calendar.zone()),
                                date.atTime(12, 0).atZone(calendar.zone()))
                        .limit(window == 12 * Micros.HOUR ? 2 : 1))
                .mapToLong(reset -> Micros.of(reset.toInstant()))
                .filter(reset -> reset > nowMicros)
                .findFirst()
                .orElseThrow();
    }

    /** Short periods jump to each zone's next changes of the clocks. Months run on past 29 February 2028. */
    @ParameterizedTest
    @ValueSource(longs = {12 * Micros.HOUR, Micros.DAY, Limit.WEEK, Limit.MONTH})
    void aQuotaResetsWhenJavaTimeSaysSo(long window) {
        SplittableRandom random = new SplittableRandom(window);
        Limit limit = new Limit(1, window);
        for (ZoneId zone : ZONES) {
            clock.advanceTo(Charges.START
                    + (ZONES.indexOf(zone) * 4L * 365 + random.nextInt(30)) * Micros.DAY
                    + random.nextLong(Micros.DAY));
            QuotaCalendar calendar = new QuotaCalendar(zone, random.nextBoolean() ? 31 : random.nextInt(1, 32));
            for (int period = 0; period < 16; period++) {
                ZoneOffsetTransition change =
                        zone.getRules().nextTransition(Instant.EPOCH.plus(clock.nowMicros(), ChronoUnit.MICROS));
                if (change != null && period % 8 == 1 && window != Limit.MONTH) {
                    clock.advanceTo(Math.max(
                            nextReset(window, calendar, clock.nowMicros()),
                            Micros.of(change.getInstant()) - random.nextLong(window)));
                }
                long reset = nextReset(window, calendar, clock.nowMicros());
                Decision first = decide(Mode.CONSUME, limit, calendar);
                assertThat(first.allowed())
                        .as("%s, period %d", calendar, period)
                        .isTrue();
                assertThat(clock.nowMicros() + Charges.reading(first).resetMicros())
                        .as("%s", calendar)
                        .isEqualTo(reset);
                clock.advanceTo(reset - 1);
                assertThat(decide(Mode.CONSUME, limit, calendar).waitMicros()).isEqualTo(1);
                clock.advanceTo(reset);
            }
        }
    }

    @Test
    void anHourFollowsAHalfHourZoneAndAPlainWeekStartsOnMonday() {
        clock.advanceTo(Micros.of(Instant.parse("2027-01-21T10:00:00Z")));
        Decision hour =
                decide(Mode.CONSUME, new Limit(1, Micros.HOUR), new QuotaCalendar(ZoneId.of("Asia/Kolkata"), 1));
        assertThat(Charges.reading(hour).resetMicros()).isEqualTo(30 * Micros.MINUTE);
        clock.advanceTo(Micros.of(Instant.parse("2027-02-04T00:00:00Z")));
        Decision week = decide(Mode.CONSUME, new Limit(1, Limit.WEEK), QuotaCalendar.DEFAULT);
        assertThat(Charges.reading(week).resetMicros()).isEqualTo(4 * Micros.DAY);
    }

    @Test
    void aWeekTakesOverTheCountOfSevenDays() {
        Limit month = new Limit(100, Limit.MONTH);
        Limit days = new Limit(10, 7 * Micros.DAY);
        Limit week = new Limit(10, Limit.WEEK);
        ask(Mode.FORCE, spec("r", Algorithm.FIXED_WINDOW, days, month), 5, days);
        clock.advance(7 * Micros.DAY);
        ask(Mode.FORCE, spec("r", Algorithm.FIXED_WINDOW, days, month), 3, days);
        assertThat(ask(Mode.PEEK, spec("r", Algorithm.FIXED_WINDOW, week, month), 1, week)
                        .used())
                .isEqualTo(3);
    }

    @Test
    void aRulesFirstCalendarGivesNoFreshQuota() {
        Limit limit = new Limit(1, Limit.MONTH);
        Charge plain = Charges.charge(spec("r", Algorithm.FIXED_WINDOW, limit), "ana", List.of(limit), 1);
        Charge moved = Charges.onDay(15, plain);
        clock.advanceTo(Micros.of(Instant.parse("2027-01-20T00:00:00Z")));
        assertThat(admits(store, plain)).isTrue();

        store.configure(List.of(moved.spec()));
        assertThat(Charges.decide(store, Mode.CONSUME, moved).waitMicros()).isEqualTo(26 * Micros.DAY);
        clock.advance(26 * Micros.DAY - 1);
        assertThat(admits(store, moved)).isFalse();
        clock.advance(1);
        assertThat(admits(store, moved)).isTrue();
    }

    /** The client tries a new calendar at every step, and comes back whenever it was told to. */
    @ParameterizedTest
    @ValueSource(longs = {6 * Micros.HOUR, Micros.DAY, Limit.WEEK, Limit.MONTH})
    void changingTheCalendarGivesNoFreshQuota(long window) {
        SplittableRandom random = new SplittableRandom(window);
        Supplier<QuotaCalendar> any =
                () -> new QuotaCalendar(ZONES.get(random.nextInt(ZONES.size())), random.nextInt(1, 32));
        Limit limit = new Limit(1, window);
        QuotaCalendar calendar = any.get();
        int admitted = 0;
        for (; clock.nowMicros() < Charges.START + 40 * window; admitted++) {
            assertThat(decide(Mode.CONSUME, limit, calendar).allowed()).isTrue();
            long ownReset = calendar.period(window, clock.nowMicros()).endMicros();
            long soonest = Micros.NEVER;
            for (int tries = 0; tries < 8; tries++) {
                QuotaCalendar other = any.get();
                long wait = decide(Mode.CONSUME, limit, other).waitMicros();
                assertThat(clock.nowMicros() + wait).isGreaterThanOrEqualTo(ownReset);
                calendar = wait < soonest ? other : calendar;
                soonest = Math.min(soonest, wait);
            }
            clock.advance(soonest - 1);
            assertThat(decide(Mode.CONSUME, limit, calendar).waitMicros()).isEqualTo(1);
            clock.advance(1);
        }
        assertThat(admitted).isBetween(39, 43);
    }
}
