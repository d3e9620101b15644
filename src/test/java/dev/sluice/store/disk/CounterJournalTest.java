package dev.sluice.store.disk;

import static dev.sluice.engine.decision.Charges.admits;
import static dev.sluice.engine.decision.Charges.limit;
import static dev.sluice.support.time.Micros.DAY;
import static dev.sluice.support.time.Micros.HOUR;
import static dev.sluice.support.time.Micros.SECOND;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Charges;
import dev.sluice.engine.decision.Store;
import dev.sluice.engine.decision.Timeline;
import dev.sluice.rules.limit.Algorithm;
import dev.sluice.rules.limit.CounterKey;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.Mode;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.support.time.ManualClock;
import dev.sluice.support.time.Micros;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.FieldSource;

class CounterJournalTest {
    private static final Limit LIMIT = limit(100, 3_600);
    private static final List<Algorithm> ALGORITHMS =
            List.of(Algorithm.SLIDING_WINDOW, Algorithm.TOKEN_BUCKET, Algorithm.FIXED_WINDOW);

    @TempDir
    Path folder;

    private ManualClock clock = new ManualClock(Charges.START);
    private MemoryStore store;
    private StateDirectory directory;
    private CounterJournal journal;

    /** Starts a node. One that was running is abandoned, as in a crash. */
    private void start(long maxBytes) {
        try {
            stop();
            store = new MemoryStore(clock, maxBytes);
            directory = new StateDirectory(folder);
            journal = new CounterJournal(directory, store, clock);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void start() {
        start(1L << 30);
    }

    @AfterEach
    void stop() throws IOException {
        if (directory != null) {
            directory.close();
        }
    }

    private static Charge charge(Algorithm algorithm, String client, long cost) {
        return Charges.charge(Charges.spec("r", algorithm, LIMIT), client, List.of(LIMIT), cost);
    }

    private long used(Algorithm algorithm, String client) {
        return Charges.peek(store, charge(algorithm, client, 1)).used();
    }

    private Path newestFile() throws IOException {
        return directory.counterFiles().lastEntry().getValue();
    }

    @Test
    void restartingAtAnyMomentChangesNoAnswer() {
        for (long seed = 0; seed < 25; seed++) {
            clock = new ManualClock(Charges.START);
            folder = folder.resolve("next");
            start();
            SplittableRandom random = new SplittableRandom(seed);
            new Timeline(seed, true).play(clock, currentStore(), new MemoryStore(clock, Long.MAX_VALUE), () -> {
                int event = random.nextInt(12);
                if (event < 3) {
                    journal.save();
                }
                if (event == 0) {
                    start();
                }
            });
        }
    }

    @Test
    void anIdleCounterThatAnEditKeepsLongerSurvivesARestart() {
        Limit monthly = new Limit(1, Limit.MONTH);
        Charge quota = Charges.charge(Charges.spec("q", Algorithm.FIXED_WINDOW, monthly), "ana", List.of(monthly), 1);
        Charge moved = Charges.onDay(15, quota);
        Charge lengthened = Charges.sliding("r", "ana", new Limit(1, 30 * Micros.DAY));
        start();
        admits(store, quota, Charges.sliding("r", "ana", limit(1, 10)));
        journal.save();

        store.configure(List.of(moved.spec(), lengthened.spec()));
        journal.save();
        journal.save();
        clock.advance(20 * Micros.DAY);
        store.sweepAll();
        assertThat(store.counters()).isEqualTo(2);
        start();
        assertThat(List.of(admits(store, moved), admits(store, lengthened))).containsOnly(false);
    }

    private Store currentStore() {
        return (Store) Proxy.newProxyInstance(
                Store.class.getClassLoader(),
                new Class<?>[] {Store.class},
                (proxy, method, arguments) -> method.invoke(store, arguments));
    }

    @ParameterizedTest
    @FieldSource("ALGORITHMS")
    void damageLosesOnlyTheCountersThatItTouches(Algorithm algorithm) throws IOException {
        start();
        IntStream.range(0, 100).forEach(i -> admits(store, charge(algorithm, "c" + i, 7)));
        journal.save();
        byte[] bytes = Files.readAllBytes(newestFile());
        for (int at : new int[] {5, 40, bytes.length / 2}) {
            bytes[at] ^= 0x40;
        }
        Files.write(newestFile(), Arrays.copyOf(bytes, bytes.length - 3));
        start();
        assertThat(IntStream.range(0, 100).filter(i -> used(algorithm, "c" + i) == 7))
                .hasSizeBetween(98, 100);
    }

    @Test
    void aCounterThatNoRuleCouldHaveMadeDoesNotStopStartUp() {
        Charge usual = charge(Algorithm.TOKEN_BUCKET, "ben", 7);
        start();
        admits(
                store,
                usual.onKey(CounterKey.of("ana")).withLimits(List.of(new Limit(2 * Limit.MAX_COUNT, HOUR))),
                usual);
        journal.save();

        start();

        assertThat(store.counters()).isOne();
        assertThat(used(Algorithm.TOKEN_BUCKET, "ben")).isEqualTo(7);
    }

    @Test
    void aResetIsSavedAndSoAreChangesThatOverflowTheQueue() throws IOException {
        start(1 << 20);
        admits(store, charge(Algorithm.SLIDING_WINDOW, "ana", 7), charge(Algorithm.SLIDING_WINDOW, "ben", 7));
        journal.save();
        store.reset(charge(Algorithm.SLIDING_WINDOW, "ana", 1).spec(), CounterKey.of("ana"))
                .join();
        journal.save();
        start(1 << 20);
        assertThat(List.of(used(Algorithm.SLIDING_WINDOW, "ana"), used(Algorithm.SLIDING_WINDOW, "ben")))
                .containsExactly(0L, 7L);

        journal.save();
        IntStream.range(0, 4_000).forEach(i -> admits(store, charge(Algorithm.SLIDING_WINDOW, "c" + i, 1)));
        journal.close();
        assertThat(directory.counterFiles()).hasSize(1);
        start(1 << 20);
        assertThat(IntStream.range(0, 4_000)).allMatch(i -> used(Algorithm.SLIDING_WINDOW, "c" + i) == 1);
    }

    @ParameterizedTest
    @FieldSource("ALGORITHMS")
    void timeSpentDownCountsAndAClockThatWentBackLocksNobodyOut(Algorithm algorithm) {
        start();
        admits(store, charge(algorithm, "ana", 100));
        journal.save();
        clock = new ManualClock(Charges.START - DAY);
        start();
        assertThat(Charges.decide(store, Mode.CONSUME, charge(algorithm, "ana", 100))
                        .waitMicros())
                .isEqualTo(HOUR);
        clock = new ManualClock(Charges.START + HOUR);
        start();
        assertThat(store.counters()).isZero();
    }

    /** Users have files like this one. A change to it needs a new version, and a reader for this one. */
    @Test
    void theStoredFormatIsVersion1() throws IOException {
        start();
        journal.save();
        for (long cost = 1; cost <= 2; cost++) {
            for (Algorithm algorithm : ALGORITHMS) {
                admits(store, charge(algorithm, "ana", cost));
            }
            journal.save();
            clock.advance(SECOND);
        }
        String sample = Files.readString(Path.of("src/test/resources/state-format-1.txt"))
                .replaceAll("\\s", "");
        assertThat(HexFormat.of().formatHex(Files.readAllBytes(newestFile()))).isEqualTo(sample);
        start();
        assertThat(ALGORITHMS).allMatch(algorithm -> used(algorithm, "ana") == 3);
    }

    @Test
    void aNewerFormatStopsStartUpAndIsLeftAlone() throws IOException {
        try (RecordWriter newer = new RecordWriter(StateDirectory.create(folder.resolve("counters-1.log")))) {
            newer.begin().number(1).number(CounterFile.VERSION + 1);
            newer.end();
            newer.sync();
        }
        byte[] before = Files.readAllBytes(folder.resolve("counters-1.log"));
        assertThatThrownBy(this::start).hasMessageContaining("has format 2, which needs a newer Sluice");
        assertThat(newestFile()).hasBinaryContent(before);
    }
}
