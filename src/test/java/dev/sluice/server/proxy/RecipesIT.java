package dev.sluice.server.proxy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.Child;
import dev.sluice.Programs;
import dev.sluice.RedisServer;
import dev.sluice.StartsServers;
import dev.sluice.Wire;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.IntConsumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The recipe for SaaS plans, with its example file as it is shipped. */
class RecipesIT extends StartsServers {

    @TempDir
    private Path folder;

    @Test
    void aPlanIsMeteredAcrossThreeNodes() throws IOException {
        Programs.require("jq", "jq");
        Programs.require("curl", "curl");
        await().atMost(Duration.ofMinutes(5))
                .until(() -> LocalTime.now(ZoneOffset.UTC).isBefore(LocalTime.of(23, 57)));
        RedisServer redis = run(new RedisServer().start());
        int backend = URI.create(run(new Backend()).url()).getPort();
        List<Recipe> nodes = new ArrayList<>();
        for (String name : List.of("1", "2", "3")) {
            nodes.add(run(new Recipe(
                    "SaaS plans",
                    folder,
                    backend,
                    Map.of("QUARKUS_REDIS_HOSTS", redis.uri(), "SLUICE_STORE_TIMEOUT", "20s"),
                    block -> block.replaceAll("(access|decisions)\\.jsonl", "$1" + name + ".jsonl"))));
        }
        String key = "X-Api-Key: " + Files.readString(folder.resolve("target/plans/acme.key"));
        IntConsumer spend = cost -> Wire.post(
                nodes.get(0).port,
                "/v1/check",
                "{\"client\": \"acme\", \"rules\": [\"quota\"], \"cost\": " + cost + "}");
        Supplier<List<Integer>> twelveAtOnce = () -> IntStream.range(0, 12)
                .parallel()
                .mapToObj(i -> Wire.get(nodes.get(i % 3).proxyPort, "/", key).status())
                .toList();

        spend.accept(39_994);
        assertThat(twelveAtOnce.get()).containsOnly(200);
        spend.accept(9_989);
        assertThat(twelveAtOnce.get()).containsOnly(200, 402);

        assertThat(nodes.get(1).run(1)).isEqualTo("50000");
        assertThat(Wire.get(nodes.get(2).proxyPort, "/usage", key).body())
                .contains("plan")
                .doesNotContain("backend");
        assertThat(Wire.get(nodes.get(2).proxyPort, "/usage", "X-Api-Key: wrong")
                        .status())
                .isEqualTo(401);
        Child.eventually(() -> nodes.get(0).run(2).equals("{\"acme\":17}"));
        Child.eventually(() -> decisions().anyMatch(line -> line.contains("refused")));
        Child.eventually(() -> decisions().anyMatch(line -> line.contains("near_limit")));
        assertThat(decisions().filter(line -> line.contains("near_limit")))
                .singleElement()
                .asString()
                .contains("\"rule\":\"quota\",\"limit\":\"50000/month\",\"per\":{\"client\":\"acme\"},\"count\":1}");
    }

    private Stream<String> decisions() throws IOException {
        List<String> lines = new ArrayList<>();
        for (int node = 1; node <= 3; node++) {
            lines.addAll(Files.readAllLines(folder.resolve("target/plans/decisions" + node + ".jsonl")));
        }
        return lines.stream();
    }
}
