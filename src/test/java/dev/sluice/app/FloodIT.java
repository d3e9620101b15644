package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Child;
import dev.sluice.Load;
import dev.sluice.Node;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FloodIT {
    @Test
    void fiveMillionInventedNamesFillTheBudgetButNotTheHeap(@TempDir Path folder) throws IOException {
        Path rules = Files.writeString(folder.resolve("rules.yaml"), "rules: [{name: r, limits: 3/h}]");
        try (Node node = new Node("-Xmx256m", "sluice.max-memory=64M", "sluice.rules=" + rules).ready()) {
            assertThat(IntStream.range(0, 4).map(i -> node.data("ana"))).containsExactly(200, 200, 200, 429);

            long series = node.get("/q/metrics").body().lines().count();
            Map<Integer, Long> statuses = new Load()
                    .on(node.port(), 2_500_000, 64, i -> "invented-a-" + i)
                    .on(node.port(), 2_500_000, 64, i -> "invented-b-" + i)
                    .finish();

            assertThat(statuses).containsOnlyKeys(200, 503);
            assertThat(statuses.get(200)).isBetween(300_000L, 500_000L);
            assertThat(node.get("/q/metrics").body()).hasLineCount((int) series).doesNotContain("invented");
            assertThat(node.data("ana")).isEqualTo(429);
            node.http()
                    .header("X-Client-Id", "a-newcomer-with-a-name")
                    .get("/data")
                    .then()
                    .statusCode(503)
                    .header("Retry-After", "1");

            // A packaged program's clock cannot be moved, so the windows pass by being shortened.
            Files.writeString(rules, "rules: [{name: r, limits: 3/s}]");
            Child.eventually(() -> node.data("a-newcomer-with-a-name") == 200);
            assertThat(node.child().output()).doesNotContain("OutOfMemoryError");
        }
    }
}
