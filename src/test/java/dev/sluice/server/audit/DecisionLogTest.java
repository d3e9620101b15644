package dev.sluice.server.audit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.engine.Asking;
import dev.sluice.engine.Limiter;
import dev.sluice.engine.decision.Charges;
import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.rules.request.Request;
import dev.sluice.store.memory.MemoryStore;
import dev.sluice.support.time.ManualClock;
import dev.sluice.support.time.Micros;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DecisionLogTest {
    @TempDir
    Path folder;

    private final ManualClock clock = new ManualClock(Charges.START);
    private final Limiter limiter = new Limiter(
            RuleSetReader.parse("rules: [{name: r, limits: 0/s}]"),
            new MemoryStore(clock, 1 << 20),
            clock,
            new Limiter.Options(null, 0, 0));

    private DecisionLog open(long maxBytes) throws IOException {
        DecisionLog log = new DecisionLog(folder.resolve("log").toString(), maxBytes, clock);
        limiter.statistics().listen(log);
        return log;
    }

    private void refuse(String client) {
        limiter.decide(Request.EMPTY.with("client", client), Asking.AT_ONCE).join();
    }

    private List<Long> counts(String file) throws IOException {
        return Files.readAllLines(folder.resolve(file)).stream()
                .map(line -> new JsonObject(line).getLong("count"))
                .toList();
    }

    @Test
    void repeatsWithinASecondShareALineAndRotationLosesNothing() throws IOException {
        try (DecisionLog log = open(1 << 20)) {
            refuse("ana");
            clock.advance(Micros.SECOND - 1);
            log.write();
            refuse("ana");
            refuse("ben");
            clock.advance(1);
            log.write();
            refuse("ana");
            Files.move(folder.resolve("log"), folder.resolve("old"));
        }
        assertThat(folder.resolve("old")).content(UTF_8).isEqualTo("""
                {"time":"2027-01-15T08:00:00.000Z","outcome":"refused","rule":"r","limit":"0/1s","per":{"client":"ana"},"count":2}
                """);
        assertThat(counts("log")).containsExactly(1L, 1L);
    }

    @Test
    void refusalsKeepTheirOwnTimesWhileNothingIsWritten() throws IOException {
        DecisionLog log = open(1 << 20);
        for (int minute = 0; minute < 3; minute++) {
            refuse("ana");
            refuse("ana");
            clock.advance(Micros.MINUTE);
        }
        log.close();
        assertThat(counts("log")).containsExactly(2L, 2L, 2L);
        assertThat(folder.resolve("log")).content(UTF_8).contains("08:01:00", "08:02:00");
    }

    @Test
    void everyRefusalIsWrittenOrCountedAsDroppedHoweverTheThreadsRace() throws IOException {
        DecisionLog log = open(20_000);
        IntStream.range(0, 1_000).forEach(i -> refuse("stalled" + i));
        assertThat(log.dropped()).isBetween(900L, 999L);
        CompletableFuture<Void> load = CompletableFuture.runAsync(
                () -> IntStream.range(0, 200_000).parallel().forEach(i -> refuse("c" + i % 7)));
        while (!load.isDone()) {
            clock.advance(Micros.SECOND);
            log.write();
        }
        log.close();
        assertThat(counts("log").stream().mapToLong(count -> count).sum() + log.dropped())
                .isEqualTo(201_000);
    }
}
