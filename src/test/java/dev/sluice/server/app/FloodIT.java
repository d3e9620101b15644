package dev.sluice.server.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Child;
import dev.sluice.Load;
import dev.sluice.Node;
import dev.sluice.Programs;
import dev.sluice.RedisServer;
import dev.sluice.Wire;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Tag("long")
class FloodIT {
    @Test
    void aMillionInventedNamesFillTheBudgetButNotTheHeap(@TempDir Path folder) throws IOException {
        Path rules = Files.writeString(folder.resolve("rules.yaml"), "rules: [{name: r, limits: 3/h}]");
        try (Node node = new Node("-Xmx96m", "sluice.max-memory=24M", "sluice.rules=" + rules).ready()) {
            assertThat(IntStream.range(0, 4).map(i -> node.data("ana"))).containsExactly(200, 200, 200, 429);

            long series = node.get("/q/metrics").body().lines().count();
            Map<Integer, Long> statuses = new Load()
                    .on(node.port(), 500_000, 64, i -> "invented-a-" + i)
                    .on(node.port(), 500_000, 64, i -> "invented-b-" + i)
                    .finish();

            assertThat(statuses).containsOnlyKeys(200, 503);
            assertThat(statuses.get(200)).isBetween(112_000L, 188_000L);
            assertThat(node.get("/q/metrics").body()).hasLineCount((int) series).doesNotContain("invented");
            assertThat(node.data("ana")).isEqualTo(429);
            Wire.Answer refused = node.get("/data", "X-Client-Id: a-newcomer-with-a-name");
            assertThat(refused.status()).isEqualTo(503);
            assertThat(Long.parseLong(refused.headers().get("retry-after"))).isBetween(3_000L, 3_600L);

            // A packaged program's clock cannot be moved, so the windows pass by being shortened.
            Files.writeString(rules, "rules: [{name: r, limits: 3/s}]");
            Child.eventually(() -> node.data("a-newcomer-with-a-name") == 200);
            assertThat(node.child().output()).doesNotContain("OutOfMemoryError");
        }
    }

    @ParameterizedTest
    @CsvSource({"false, 1", "false, 100", "true, 1", "true, 100"})
    void aFloodLeavesExistingClientsAndOtherAddressesAlone(boolean onRedis, int addresses, @TempDir Path folder)
            throws IOException {
        Path rules = Files.writeString(folder.resolve("rules.yaml"), "rules: [{name: daily, limits: 1000/day}]");
        try (RedisServer redis = onRedis ? new RedisServer("maxmemory 6mb").start() : null;
                Node node = new Node(
                                "sluice.rules=" + rules,
                                "sluice.store-timeout=20s",
                                onRedis ? RedisServer.hosts(redis) : "sluice.max-memory=4M")
                        .ready()) {
            node.check("{'client': 'spent', 'cost': 1000}");
            node.check("{'client': 'ana', 'cost': 2}");
            List<Load> flood = IntStream.range(0, addresses)
                    .mapToObj(host -> new Load()
                            .from(Programs.otherLoopback(2 + host))
                            .on(node.port(), 50_000 / addresses, addresses == 1 ? 64 : 1, i -> host + "-" + i))
                    .toList();
            assertThat(flood.stream()
                            .mapToLong(load -> load.finish().getOrDefault(503, 0L))
                            .sum())
                    .isGreaterThan(10_000);

            assertThat(node.data("spent")).isEqualTo(429);
            assertThat(new Load().on(node.port(), 1_000, 8, i -> "ana").finish())
                    .isEqualTo(Map.of(200, 998L, 429, 2L));
            assertThat(new Load()
                            .from(Programs.otherLoopback(200))
                            .on(node.port(), 1_001, 8, i -> "newcomer")
                            .finish())
                    .isEqualTo(Map.of(200, 1_000L, 429, 1L));
            assertThat(node.metric("sluice_decisions_total{outcome=\"no_room\",rule=\"daily\""))
                    .isGreaterThan(10_000);
            assertThat(node.child().output())
                    .contains("The rule \"daily\" has no room")
                    .doesNotContain("cannot be used");

            Files.writeString(rules, "rules: [{name: other, limits: 1000/day}]");
            Child.eventually(() -> new Load()
                    .from("127.0.0.2")
                    .on(node.port(), 2_000, 64, i -> "after-" + i)
                    .finish()
                    .equals(Map.of(200, 2_000L)));
        }
    }

    @Test
    void aLongKeyTakesNoMoreMemoryThanAShortOne() {
        try (Node node = new Node(Node.rules("rules: [{name: r, per: path, limits: 1000/day}]")).ready()) {
            node.check("{'path': '/a'}");
            double small = node.metric("sluice_memory_used_bytes");
            assertThat(small).isPositive();
            node.check("{'path': '/" + "a".repeat(8_000) + "'}");
            assertThat(node.metric("sluice_memory_used_bytes")).isEqualTo(2 * small);
        }
    }
}
