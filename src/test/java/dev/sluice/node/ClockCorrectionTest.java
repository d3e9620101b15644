package dev.sluice.node;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.engine.Asking;
import dev.sluice.engine.Limiter;
import dev.sluice.engine.decision.Decision;
import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.rules.request.Request;
import dev.sluice.store.disk.StateDirectory;
import dev.sluice.store.shared.Fleet;
import dev.sluice.support.time.ManualClock;
import dev.sluice.support.time.Micros;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The wall clock is corrected while a node runs. */
class ClockCorrectionTest {
    private static final long NOON = Micros.of(Instant.parse("2027-01-15T12:00:00Z"));

    @TempDir
    Path folder;

    private static final class CorrectableClock extends ManualClock {
        private volatile long correctionMicros;

        CorrectableClock(long startMicros) {
            super(startMicros);
        }

        @Override
        public long correctionMicros() {
            return correctionMicros;
        }

        /** Sets the wall clock forward or back, without any time passing. */
        synchronized void correct(long micros) {
            correctionMicros += micros;
        }
    }

    private Engine start(String terms, ManualClock clock) throws IOException {
        Engine engine = new Engine(
                null,
                RuleSetReader.parse("rules: [{name: r, " + terms + "}]"),
                new Storage(1 << 20, new Fleet.Self(1, null, null), null, new StateDirectory(folder)),
                new Limiter.Options(null, 0, 0),
                clock);
        engine.start(engine.worker("sweeper"));
        return engine;
    }

    private static Decision ask(Engine engine, String client) {
        return engine.limiter()
                .decide(Request.EMPTY.with("client", client), Asking.AT_ONCE)
                .join();
    }

    private static long admitted(Engine engine, String client, int offered) {
        return IntStream.range(0, offered)
                .filter(i -> ask(engine, client).allowed())
                .count();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            limits: 5/hour
            algorithm: token-bucket, limits: 5/hour
            algorithm: fixed-window, limits: 5/hour
            algorithm: fixed-window, limits: [5/hour, 100/month], resets: {zone: Europe/Paris}
            """)
    void aCorrectionGivesNoFreshQuotaAndLocksNobodyOutEvenAfterARestart(String terms) throws IOException {
        for (long error : new long[] {-2 * Micros.HOUR, 2 * Micros.HOUR, -3_000 * Micros.DAY, -5 * Micros.SECOND}) {
            List<String> clients = Stream.of("before", "both", "after")
                    .map(name -> name + error)
                    .toList();
            CorrectableClock wrong = new CorrectableClock(NOON + 10 * Micros.MINUTE + error);
            try (Engine engine = start(terms, wrong)) {
                assertThat(admitted(engine, clients.get(0), 9)).isEqualTo(5);
                assertThat(admitted(engine, clients.get(1), 3)).isEqualTo(3);
                wrong.correct(-error);
                assertThat(admitted(engine, clients.get(1), 9)).isEqualTo(2);
                assertThat(admitted(engine, clients.get(2), 9)).isEqualTo(5);
            }
            ManualClock right = new ManualClock(wrong.wallMicros() + Micros.MINUTE);
            try (Engine engine = start(terms, right)) {
                assertThat(clients).allMatch(client -> admitted(engine, client, 9) == 0);
                right.advance(59 * Micros.MINUTE);
                assertThat(clients).allMatch(client -> admitted(engine, client, 9) == 5);
            }
        }
    }

    @Test
    void aCalendarFollowsTheCorrectedClock() throws IOException {
        CorrectableClock clock = new CorrectableClock(NOON + 9 * Micros.HOUR);
        try (Engine engine = start("algorithm: fixed-window, limits: 1/day", clock)) {
            ask(engine, "ana");
            clock.correct(2 * Micros.HOUR);
            assertThat(ask(engine, "ana").waitMicros()).isEqualTo(Micros.HOUR);
            clock.advance(Micros.HOUR);
            assertThat(admitted(engine, "ana", 2)).isEqualTo(1);

            clock.correct(-Micros.HOUR);
            assertThat(ask(engine, "ana").waitMicros()).isEqualTo(Micros.HOUR);
        }
    }

    @Test
    void aCountThatMovesFollowsItsOwnTimeZone() throws IOException {
        CorrectableClock clock = new CorrectableClock(NOON - 10 * Micros.HOUR - 9 * Micros.DAY);
        try (Engine engine =
                start("algorithm: fixed-window, limits: 1/day, resets: {zone: America/Los_Angeles}", clock)) {
            ask(engine, "ana");
            clock.correct(9 * Micros.DAY);
            assertThat(ask(engine, "ana").waitMicros()).isEqualTo(6 * Micros.HOUR);
        }
    }
}
