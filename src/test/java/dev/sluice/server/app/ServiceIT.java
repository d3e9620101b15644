package dev.sluice.server.app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.hamcrest.Matchers.equalTo;

import dev.sluice.Child;
import dev.sluice.Load;
import dev.sluice.Node;
import dev.sluice.Programs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ServiceIT {
    @Test
    void withNoConfigurationTheFourthRequestIsRefusedUntilRetryAfter() {
        try (Node node = new Node().ready()) {
            // This comes first because the test's own client is slow to start, and the window is only 10 s.
            node.http().get("/nowhere").then().statusCode(404).body("error", equalTo("Not found"));
            node.http()
                    .header("X-Client-Id", "ana")
                    .get("/data")
                    .then()
                    .statusCode(200)
                    .header("RateLimit", "\"default\";a=2;w=10")
                    .body(equalTo("{\"client\":\"ana\",\"ok\":true}"));
            assertThat(List.of(node.data("ana"), node.data("ana"))).containsOnly(200);
            node.http()
                    .header("X-Client-Id", "ana")
                    .get("/data")
                    .then()
                    .statusCode(429)
                    .body("error", equalTo("Too many requests"));
            node.http().body("{\"client\": \"ana\"}").post("/v1/check").then().body("refusedBy", equalTo("default"));
            assertThat(node.get("/data?a|b=%zz").status()).isEqualTo(200);

            assertThat(node.get("/%zz").body()).isEqualTo("{\"error\":\"Bad request\"}");
            Stream.of("live", "ready", "started")
                    .forEach(probe ->
                            node.http().get("/q/health/" + probe).then().statusCode(200));

            String url = "http://127.0.0.1:" + node.port() + "/data";
            try (Child curl =
                    new Child(Programs.require("curl", "curl"), "-sf", "--retry", "1", "-H", "X-Client-Id: ana", url)) {
                assertThat(curl.exitCode()).isZero();
                assertThat(curl.output()).endsWith("\"ok\":true}");
            }
        }
    }

    @Test
    void trustedProxiesAreWalkedFromTheRight() {
        try (Node node = new Node(
                        "sluice.trusted-proxies=127.0.0.1, 10.0.0.0/8", Node.rules("rules: [{name: r, limits: 1/h}]"))
                .ready()) {
            Map.of(
                            "6.6.6.6, 203.0.113.1, 10.0.0.2", "203.0.113.1",
                            "6.6.6.6\r\nX-Forwarded-For: 203.0.113.2:4711\r\nX-Forwarded-For: 10.0.0.2", "203.0.113.2",
                            "[2001:db8::1]:443", "2001:db8::1",
                            "::ffff:203.0.113.3", "203.0.113.3",
                            "6.6.6.6, localhost, 10.0.0.3", "10.0.0.3",
                            "10.0.0.4,10.0.0.5", "10.0.0.4",
                            ",", "127.0.0.1")
                    .forEach((forwarded, client) -> assertThat(node.get("/data", "X-Forwarded-For: " + forwarded)
                                    .body())
                            .isEqualTo("{\"client\":\"" + client + "\",\"ok\":true}"));
            assertThat(Stream.of("2001:db8::ffff", "203.0.113.3", "2001:db8:0:1::1")
                            .map(address -> node.get("/data", "X-Forwarded-For: " + address)
                                    .status()))
                    .containsExactly(429, 429, 200);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"/v1/forward-auth?a=%zz|b", "/v1/auth-request?%"})
    void aBalancersRoutesIgnoreTheQueryAndUpgradeThatItPassesOn(String target) {
        try (Node node = new Node().ready()) {
            assertThat(
                            List.of(
                                    "Connection: Upgrade\r\nUpgrade: websocket",
                                    "Connection: Upgrade\r\nUpgrade: h2c",
                                    "Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMAAABkAAQCAAAAAAIAAAAA"))
                    .allSatisfy(upgrade -> assertThat(node.get(target, "X-Forwarded-Uri: /", upgrade)
                                    .status())
                            .isEqualTo(200));
        }
    }

    @Test
    void otherHeaderDialects() {
        try (Node older = new Node(Map.of("SLUICE_HEADERS", "draft-11,legacy"));
                Node silent = new Node("sluice.headers=none")) {
            Map<String, String> headers = older.ready().get("/data").headers();
            assertThat(headers)
                    .containsEntry("ratelimit", "\"default\";r=2;t=10")
                    .containsEntry("x-ratelimit-limit", "3")
                    .containsEntry("x-ratelimit-remaining", "2");
            assertThat(Long.parseLong(headers.get("x-ratelimit-reset"))
                            - Instant.now().getEpochSecond())
                    .isBetween(-600L, 600L);
            assertThat(silent.ready().get("/data").headers().keySet()).noneMatch(name -> name.contains("ratelimit"));
        }
    }

    @ParameterizedTest
    @CsvSource({
        "sluice.rules=pom.xml, pom.xml:",
        "sluice.rules=missing.yaml, missing.yaml: no such file",
        "sluice.callers=example.com, sluice.callers: \"example.com\" is not an IP address",
        "sluice.headers=draft-7, must be one of draft-12",
        "sluice.max-memory=9999G, less than the maximum heap",
        "sluice.max-memory=lots, sluice.max-memory",
        "sluice.share=10, sluice.share must be",
        "quarkus.redis.hosts=redis://localhost?db=x, redis://localhost:6379",
        "quarkus.redis.hosts=localhost:6379, redis://localhost:6379",
        "quarkus.redis.hosts=redis://localhost/x, redis://localhost:6379"
    })
    void aBadSettingStopsStartUpWithItsCauseAndNoStackTrace(String setting, String cause) {
        try (Node node = new Node(setting)) {
            assertThat(node.child().exitCode()).isEqualTo(1);
            assertThat(node.child().output()).contains(cause).doesNotContain("\tat ");
        }
    }

    @Test
    void anEditAndASymlinkSwapReachLiveCountersUnderLoad(@TempDir Path folder) throws IOException {
        IntFunction<String> rules = count ->
                "rules: [{name: r, limits: " + count + "/h, overrides: [{match: {client: load}, limits: 1000000/s}]}]";
        Path first =
                Files.writeString(Files.createDirectory(folder.resolve("v1")).resolve("rules.yaml"), rules.apply(2));
        Path data = Files.createSymbolicLink(folder.resolve("..data"), Path.of("v1"));
        Path mounted = Files.createSymbolicLink(folder.resolve("rules.yaml"), Path.of("..data/rules.yaml"));
        try (Node node = new Node("sluice.rules=" + mounted).ready();
                Load load = new Load().on(node.port(), 2_000_000, 1, i -> "load")) {
            assertThat(List.of(node.data("ana"), node.data("ana"), node.data("ana")))
                    .containsExactly(200, 200, 429);

            Files.writeString(first, rules.apply(3));
            Child.eventually(() -> node.data("ana") == 200);
            assertThat(node.data("ana")).isEqualTo(429);

            Files.writeString(first, "rules:\n  - {name: r, limits: many}");
            Child.eventually(() -> node.child().output().contains("rules.yaml:2: \"many\" is not a limit"));
            assertThat(node.data("ana")).isEqualTo(429);

            Files.writeString(Files.createDirectory(folder.resolve("v2")).resolve("rules.yaml"), rules.apply(4));
            Files.move(
                    Files.createSymbolicLink(folder.resolve("..new"), Path.of("v2")),
                    data,
                    StandardCopyOption.ATOMIC_MOVE);
            Child.eventually(() -> node.data("ana") == 200);
            assertThat(node.data("ana")).isEqualTo(429);

            assertThat(load.stop()).containsOnlyKeys(200);
        }
    }

    @Test
    void sigtermTurnsReadinessDownFirstAndFailsNoRequest() {
        try (Node node = new Node(Node.rules("rules: [{name: r, limits: 1000000/s}]"), "quarkus.shutdown.delay=5s")
                        .ready();
                Load load =
                        new Load().on(node.port(), 2_000_000, 1, i -> "a").on(node.port(), 2_000_000, 1, i -> "b")) {
            Child.eventually(() -> load.count(200) > 100);
            node.child().signal("TERM");
            Child.eventually(() -> node.get("/q/health/ready").status() == 503);
            long served = load.count(200);
            Child.eventually(() -> load.count(200) > served + 100);
            assertThat(node.get("/q/health/live").status()).isEqualTo(200);

            // By now a balancer has seen the probe, and takes its traffic away.
            assertThat(load.stop()).containsOnlyKeys(200);
            assertThat(node.child().exitCode()).isZero();
            assertThat(node.child().output()).contains("stopped").doesNotContain("ERROR");
        }
    }
}
