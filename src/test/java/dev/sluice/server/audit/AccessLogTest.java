package dev.sluice.server.audit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.rules.Attributes;
import dev.sluice.rules.file.CodeRule;
import dev.sluice.rules.request.Request;
import dev.sluice.support.time.ManualClock;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AccessLogTest {
    @Test
    void aFloodOfRefusalsLeavesRoomForTheLinesThatHaveACost(@TempDir Path folder) throws IOException {
        Attributes attributes = CodeRule.BUILT_IN.alone().attributes();
        try (AccessLog log = new AccessLog(folder.resolve("log").toString(), 1 << 20, new ManualClock(0))) {
            for (int i = 0; i < 10_000; i++) {
                log.begin().end(Request.EMPTY, attributes, "/" + "p".repeat(15_000), null, "closed");
                if (i % 10 == 0) {
                    log.begin().end(Request.EMPTY, attributes, "/paid", 7L, null);
                }
            }
            assertThat(log.dropped()).isPositive();
        }

        assertThat(Files.readAllLines(folder.resolve("log")).stream()
                        .filter(line -> line.contains("/paid"))
                        .count())
                .isEqualTo(1_000);
    }

    @Test
    void aClientsNameCountsTowardsTheMemoryOfPendingLines(@TempDir Path folder) throws IOException {
        Attributes attributes = CodeRule.BUILT_IN.alone().attributes();
        Request request = new Request().set(Request.CLIENT, "c".repeat(200));
        try (AccessLog log = new AccessLog(folder.resolve("log").toString(), 6_000, new ManualClock(0))) {
            for (int i = 0; i < 11; i++) {
                log.begin().end(request, attributes, "/", 7L, null);
            }
            assertThat(log.dropped()).isEqualTo(1);
        }
    }
}
