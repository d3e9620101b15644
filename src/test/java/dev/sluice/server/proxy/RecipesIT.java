package dev.sluice.server.proxy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.Child;
import dev.sluice.Programs;
import dev.sluice.RedisServer;
import dev.sluice.StartsServers;
import dev.sluice.Wire;
import io.vertx.core.json.JsonObject;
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
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The three example files as they are shipped, in front of real programs. */
class RecipesIT extends StartsServers {
    private static final String CSRF = "a".repeat(32);

    @TempDir
    private Path folder;

    private Recipe start(String heading, int backendPort, Map<String, String> variables) throws IOException {
        return run(new Recipe(heading, folder, backendPort, variables, UnaryOperator.identity()));
    }

    private static Wire.Answer send(
            Recipe recipe, int host, String method, String path, String body, String... headers) {
        String[] all = Stream.concat(Stream.of(headers), Stream.of("Content-Length: " + body.length()))
                .toArray(String[]::new);
        try (Wire wire = new Wire(recipe.proxyPort, Programs.otherLoopback(host))) {
            return wire.send(Wire.request(method, path, all).replace("localhost", "shop.example") + body)
                    .read();
        }
    }

    private interface Login {
        Wire.Answer attempt(int host, String account, String password);
    }

    private static void assertProtects(Recipe recipe, Login login, String page, int right, int wrong) {
        assertThat(IntStream.range(0, 6)
                        .map(i -> login.attempt(2, "ana", Django.PASSWORD).status()))
                .containsOnly(right);
        assertThat(IntStream.range(0, 5)
                        .map(i -> login.attempt(2 + i, i == 3 ? "ANA " : "ana", "guess")
                                .status()))
                .containsOnly(wrong);

        Wire.Answer sixth = login.attempt(9, "ana", "guess");
        assertThat(sixth.status()).isEqualTo(429);
        assertThat(sixth.headers()).containsEntry("retry-after", "900");
        assertThat(login.attempt(2, "ben", "guess").status()).isEqualTo(wrong);

        Wire.Answer banned = send(recipe, 9, "GET", page, "", "Accept: text/html,application/xml;q=0.9,*/*;q=0.8");
        assertThat(banned.status()).isEqualTo(429);
        assertThat(banned.body()).contains("<h1>Too many failed logins</h1>", "try again in 15 minutes");
        assertThat(send(recipe, 9, "GET", page, "", "Accept: */*").body())
                .isEqualTo("{\"error\":\"Too many failed logins\"}");
        Wire.Answer other = send(recipe, 2, "GET", page, "");
        assertThat(other.status()).isEqualTo(200);
        assertThat(other.headers()).doesNotContainKey("ratelimit");
    }

    @Test
    void theLoginRulesProtectDjango(@TempDir Path project) throws IOException {
        Recipe recipe = start("Login protection", run(new Django(project)).port(), Map.of());
        Login login = (host, account, password) -> send(
                recipe,
                host,
                "POST",
                "/admin/login/",
                "csrfmiddlewaretoken=" + CSRF + "&username=" + account.replace(' ', '+') + "&password=" + password,
                "Cookie: csrftoken=" + CSRF,
                "Content-Type: application/x-www-form-urlencoded");
        assertProtects(recipe, login, "/admin/login/", 302, 200);
    }

    @Test
    void theLoginRulesProtectExpress() throws IOException {
        int port = Child.freePort();
        run(Programs.nodeScript("express-login.mjs", String.valueOf(port))).awaitPort(port);
        Recipe recipe = start("Login protection", port, Map.of());
        Login login = (host, account, password) -> send(
                recipe,
                host,
                "POST",
                "/api/login",
                JsonObject.of("username", account, "password", password).encode(),
                "Content-Type: application/json");
        assertProtects(recipe, login, "/", 200, 401);
    }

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
