package dev.sluice.store.memcached;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Charges;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Reading;
import dev.sluice.engine.decision.Store;
import dev.sluice.engine.decision.StoreContract;
import dev.sluice.engine.decision.Timeline;
import dev.sluice.engine.decision.Verdict;
import dev.sluice.rules.limit.Algorithm;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.CounterSpec;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.Mode;
import dev.sluice.rules.limit.Sharing;
import dev.sluice.store.algorithm.Entry;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.store.shared.StoreUnavailableException;
import dev.sluice.support.time.ManualClock;
import dev.sluice.support.time.Micros;
import io.netty.handler.codec.memcache.binary.BinaryMemcacheResponseStatus;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class MemcachedStoreTest extends StoreContract {
    private static MemcachedRig rig;

    private final ManualClock clock = new ManualClock(Charges.START);

    @BeforeAll
    static void start() {
        rig = new MemcachedRig("-M");
    }

    @AfterAll
    static void stop() {
        if (rig != null) {
            rig.close();
        }
    }

    @Override
    protected Store newStore(ManualClock contractClock) {
        return rig.emptyStore(contractClock);
    }

    private static Charge charge(Algorithm algorithm, String client, Limit... limits) {
        return Charges.charge(Charges.spec("r", algorithm, limits), client, List.of(limits), 1);
    }

    @Test
    void seededTimelinesGetTheAnswersOfTheMemoryStore() {
        for (long seed = 0; seed < 150; seed++) {
            ManualClock time = new ManualClock(Charges.START);
            new Timeline(seed, true).play(time, rig.emptyStore(time), new MemoryStore(time, Long.MAX_VALUE), () -> {});
        }
    }

    @Test
    void racingNodesChargeSeveralCountersAllOrNothingWithFewSwaps() {
        List<Store> nodes = Stream.generate(() -> rig.store(clock)).limit(3).toList();
        Charge all = Charges.sliding("all", "", Charges.limit(2_000, 60));
        IntFunction<Charge> own = i -> Charges.sliding("own", "c" + i % 5, Charges.limit(1_000, 60));
        long writesBefore = rig.memcached.statistic("cmd_set");
        List<CompletableFuture<Decision>> answers = IntStream.range(0, 9_000)
                .mapToObj(i -> nodes.get(i % 3).decide(List.of(own.apply(i), all), Mode.CONSUME))
                .toList();
        assertThat(answers.stream().filter(answer -> answer.join().allowed()).count())
                .isEqualTo(2_000);
        assertThat(IntStream.range(0, 5)
                        .mapToLong(i -> Charges.peek(nodes.get(0), own.apply(i)).used())
                        .sum())
                .isEqualTo(2_000);
        assertThat(rig.memcached.statistic("cmd_set") - writesBefore).isLessThan(4_000);
    }

    @Test
    void aDecisionThatKeepsLosingOneSwapGivesBackTheOthers() {
        MemcachedCounters counters = rig.counters(clock);
        Store store = Charges.storeOf(counters, () -> {});
        List<Charge> charges = Stream.of("own", "hot")
                .map(rule -> Charges.sliding(rule, "ana", Charges.limit(9, 60)))
                .toList();
        JointDecision decision = new JointDecision(charges, List.of("own", "hot"), Mode.CONSUME, counters);
        Item[] items = decision.items;
        Arrays.setAll(items, i -> new Item("", charges.get(i).spec()));
        Stream.of(items).forEach(item -> item.nowMicros = clock.nowMicros());

        // This plays one round, in which the first swap wins and the second loses.
        decision.apply();
        Charges.admits(store, charges.get(0));
        items[1].rejection = new MemcachedReply(BinaryMemcacheResponseStatus.KEY_EEXISTS, 0, new byte[0]);
        assertThat(decision.conclude()).isFalse();
        decision.giveUp(new StoreUnavailableException());
        assertThatThrownBy(decision.result::join).hasCauseInstanceOf(StoreUnavailableException.class);
        assertThat(Charges.peek(store, charges.get(0)).used()).isZero();
    }

    @Test
    void aRefusalStandsWhenAnOutageKeepsItsSlotFromBeingTakenBack() {
        Limit limit = Charges.limit(1, 60);
        Sharing slots = new Sharing(Sharing.Sync.EXACT, 0, Sharing.OnFailure.LOCAL, false, true, false, false);
        CounterSpec slotSpec = Charges.spec("slot", Algorithm.SLIDING_WINDOW, slots, limit);
        Charge hot = Charges.sliding("hot", "ana", limit);
        List<Charge> charges =
                List.of(Charges.charge(slotSpec, "ana", List.of(limit), 1).held(), hot);
        try (MemcachedRig failing = new MemcachedRig()) {
            JointDecision decision =
                    new JointDecision(charges, List.of("slot", "hot"), Mode.CONSUME, failing.counters(clock));
            Item[] items = decision.items;
            Arrays.setAll(items, i -> new Item("", charges.get(i).spec()));
            Stream.of(items).forEach(item -> item.nowMicros = clock.nowMicros());

            // The first round takes the slot and loses the other swap. The second finds that counter full.
            decision.apply();
            items[1].rejection = new MemcachedReply(BinaryMemcacheResponseStatus.KEY_EEXISTS, 0, new byte[0]);
            assertThat(decision.conclude()).isFalse();
            items[1].rejection = null;
            decision.apply();
            failing.memcached.close();

            assertThat(decision.conclude()).isTrue();
            assertThat(decision.result.join().verdict()).isEqualTo(Verdict.REFUSED);
        }
    }

    @Test
    void anOutageBetweenTwoRoundsIsNotReportedAsUnsentOnceASlotIsTaken() {
        Limit limit = Charges.limit(9, 60);
        Sharing slots = new Sharing(Sharing.Sync.EXACT, 0, Sharing.OnFailure.LOCAL, false, true, false, false);
        CounterSpec slotSpec = Charges.spec("slot", Algorithm.SLIDING_WINDOW, slots, limit);
        Charge slot = Charges.charge(slotSpec, "ana", List.of(limit), 1).held();
        Charge hot = Charges.sliding("hot", "ana", limit);
        try (MemcachedRig failing = new MemcachedRig()) {
            Store rival = failing.store(clock);
            AtomicInteger reads = new AtomicInteger();
            // A round asks the time once for each item that it has read. The rival spoils the first round's swap of
            // the hot counter, and the second round meets an outage before it writes.
            Store node = failing.store(new ManualClock(Charges.START) {
                @Override
                public long wallMicros() {
                    int read = reads.incrementAndGet();
                    if (read == 2) {
                        Charges.admits(rival, hot);
                    } else if (read == 3) {
                        failing.memcached.close();
                        throw new StoreUnavailableException();
                    }
                    return super.wallMicros();
                }
            });

            assertThatThrownBy(() -> Charges.admits(node, slot, hot))
                    .matches(StoreUnavailableException::isCauseOf)
                    .matches(failure -> !StoreUnavailableException.leftUnsent(failure));
        }
    }

    @Test
    void aNodeWhoseClockIsBehindNeitherLosesNorHastensACharge() {
        Store ahead = rig.store(new ManualClock(Charges.START + 3 * Micros.SECOND));
        Store behind = rig.store(clock);
        Charge charge = charge(Algorithm.SLIDING_WINDOW, "ana", Charges.limit(2, 10));
        Decision first = Charges.decide(ahead, Mode.CONSUME, charge);
        assertThat(List.of(Charges.admits(behind, charge), Charges.admits(behind, charge)))
                .containsExactly(true, false);
        Charges.settle(ahead, first, 0).join();
        clock.advance(12 * Micros.SECOND);
        assertThat(Charges.peek(behind, charge).used()).isEqualTo(1);
    }

    @Test
    void aQuotaOfOverThirtyDaysIsKeptAndALengthenedWindowExtendsItsItem() {
        MemcachedCounters counters = rig.counters(clock);
        Store store = Charges.storeOf(counters, () -> {});
        Charge brief = charge(Algorithm.SLIDING_WINDOW, "ana", Charges.limit(1, 5));
        LongSupplier seconds = () -> Long.parseLong(rig.memcached
                .call("mg " + counters.key(brief.spec(), brief.key()) + " t")
                .replaceAll("\\D", ""));
        assertThat(Charges.admits(store, brief)).isTrue();
        assertThat(seconds.getAsLong()).isBetween(5L, 16L);
        assertThat(Charges.admits(store, charge(Algorithm.SLIDING_WINDOW, "ana", new Limit(1, 90 * Micros.DAY))))
                .isFalse();
        assertThat(seconds.getAsLong()).isBetween(90 * 86_400L, 92 * 86_400L);
    }

    @Test
    void aHugeLogStaysSmallAndNeverFreesRoomEarly() {
        MemcachedCounters counters = rig.counters(clock);
        Limit second = Charges.limit(1_000, 1);
        Charge charge = charge(Algorithm.SLIDING_WINDOW, "ana", Charges.limit(1_000_000, 3_600), second);
        counters.backfill(
                        charge,
                        LongStream.range(0, 400_000)
                                .mapToObj(i -> new Entry((399_999 - i) * 5_000, 1))
                                .toList(),
                        1)
                .join();
        Store store = Charges.storeOf(counters, () -> {});
        assertThat(Charges.decide(store, Mode.PEEK, charge).receipts().get(0).readings())
                .extracting(Reading::used)
                .containsExactly(400_000L, 200L);
        assertThat(rig.memcached
                        .call("get " + counters.key(charge.spec(), charge.key()))
                        .length())
                .isLessThan(100_000);
        clock.advance(2_600 * Micros.SECOND);
        assertThat(Charges.peek(store, charge).used()).isBetween(200_000L, 200_400L);
    }

    @ParameterizedTest
    @EnumSource
    void aWriteBackCountsOnceAndAtItsOwnTime(Algorithm algorithm) {
        MemcachedCounters counters = rig.counters(clock);
        Charge charge = charge(algorithm, "ana", Charges.limit(10, 100));
        IntStream.range(0, 2)
                .forEach(i -> counters.backfill(charge, List.of(new Entry(200 * Micros.SECOND, 9), new Entry(0, 3)), 7)
                        .join());
        assertThat(Charges.peek(Charges.storeOf(counters, () -> {}), charge).used())
                .isEqualTo(3);
    }

    @Test
    void aFullServerTakesNoNewCounterAndLosesNoOldOne() {
        try (MemcachedRig small = new MemcachedRig("-M", "-m", "2")) {
            Store store = small.store(clock);
            IntFunction<Charge> charge = i -> charge(Algorithm.FIXED_WINDOW, "c" + i, Charges.limit(2, 3_600));
            List<CompletableFuture<Decision>> answers = IntStream.range(0, 30_000)
                    .mapToObj(i -> store.decide(List.of(charge.apply(i)), Mode.CONSUME))
                    .toList();
            assertThat(answers.stream().map(answer -> answer.join().verdict()))
                    .containsOnly(Verdict.ADMITTED, Verdict.FULL);
            assertThat(Charges.decide(store, Mode.CONSUME, charge.apply(0)).verdict())
                    .isEqualTo(Verdict.FULL);
            assertThat(Charges.peek(store, charge.apply(0)).used()).isEqualTo(1);
        }
    }

    /** Each line of the sample is an algorithm, and the key and value of a counter that was charged 2 and then 3. */
    @Test
    void formatOneIsWrittenAndReadAsItWasReleased() throws IOException {
        MemcachedCounters counters = rig.counters(clock);
        Store store = Charges.storeOf(counters, () -> {});
        Function<Algorithm, Charge> charges = algorithm -> charge(algorithm, "ana", Charges.limit(10, 3_600));
        for (long cost : new long[] {2, 3}) {
            clock.advance(Micros.SECOND);
            Stream.of(Algorithm.values())
                    .forEach(algorithm ->
                            Charges.admits(store, charges.apply(algorithm).withCost(cost)));
        }
        List<String> written = Stream.of(Algorithm.values())
                .map(algorithm -> {
                    String key = counters.key(charges.apply(algorithm).spec(), CounterKey.of("ana"));
                    String value = rig.memcached.call("get " + key).replaceAll("(?s)^VALUE[^\n]*\n|\r\nEND\r\n$", "");
                    return algorithm + " " + key + " " + HexFormat.of().formatHex(value.getBytes(ISO_8859_1));
                })
                .toList();

        List<String> sample = Files.readAllLines(Path.of("src/test/resources/memcached-format-1.txt"));
        assertThat(written).isEqualTo(sample);

        Store fresh = rig.emptyStore(clock);
        for (String line : sample) {
            String[] fields = line.split(" ", -1);
            byte[] value = HexFormat.of().parseHex(fields[2]);
            rig.memcached.call("set " + fields[1] + " 0 0 " + value.length + "\r\n" + new String(value, ISO_8859_1));
            assertThat(Charges.peek(fresh, charges.apply(Algorithm.valueOf(fields[0])))
                            .used())
                    .isEqualTo(5);
        }
    }
}
