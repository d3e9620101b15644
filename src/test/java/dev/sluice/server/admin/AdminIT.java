package dev.sluice.server.admin;

import static dev.sluice.Admin.TOKEN;
import static org.assertj.core.api.Assertions.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.equalTo;
import static org.hamcrest.Matchers.nullValue;

import dev.sluice.Child;
import dev.sluice.Load;
import dev.sluice.Node;
import dev.sluice.Programs;
import dev.sluice.RedisServer;
import dev.sluice.Wire;
import dev.sluice.server.cli.CommandsIT;
import io.restassured.path.json.JsonPath;
import io.restassured.specification.RequestSpecification;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntSupplier;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.yaml.snakeyaml.Yaml;

class AdminIT {

    private static final List<String> SPELLINGS = List.of(
            "/admin/api/rules",
            "/admin/api/rules/",
            "//admin//api//rules",
            "/%61dmin/%61pi/status",
            "/data/../admin/api/status",
            "/admin/dashboard.js/../api/rules",
            "/admin/%2e/api/counters?rule=default&client=a",
            "/admin/api/rules;x",
            "/admin/api%2Frules",
            "/admin/api/rules?access_token=open-sesame");

    private static RequestSpecification admin(Node node) {
        return node.http().header("Authorization", "Bearer open-sesame");
    }

    @Test
    void withoutATokenConfiguredAllOfAdminIs404() {
        try (Node node = new Node().ready()) {
            assertThat(Stream.concat(
                            SPELLINGS.stream(),
                            Stream.of("/admin", "/admin/", "/admin/index.html", "/admin/dashboard.js")))
                    .allSatisfy(path -> assertThat(
                                    node.get(path, "Authorization: Bearer ").status())
                            .as(path)
                            .isEqualTo(404));
        }
    }

    @Test
    void withAWrongTokenTheApiIs401HoweverThePathIsSpelled() {
        // Each request comes through a proxy from another address, so that none is taken for guessing.
        AtomicInteger host = new AtomicInteger();
        try (Node node = new Node(TOKEN, "sluice.trusted-proxies=127.0.0.1").ready()) {
            for (String header : List.of(
                    "X: none",
                    "Authorization: Bearer",
                    "Authorization: Bearer open-sesam",
                    "Authorization: Bearer open-sesame2",
                    "Authorization: Basic open-sesame")) {
                assertThat(SPELLINGS)
                        .allSatisfy(path -> assertThat(
                                        node.get(path, header, "X-Forwarded-For: 192.0.2." + host.incrementAndGet())
                                                .status())
                                .as(path)
                                .isEqualTo(401));
            }
            node.http()
                    .delete("/admin/api/counters?rule=default&client=ana")
                    .then()
                    .statusCode(401);
            assertThat(node.get("/admin/api/rules", "Authorization: bearer open-sesame")
                            .status())
                    .isEqualTo(200);
        }
    }

    @Test
    void showsTheRulesAndAFailedReload(@TempDir Path folder) throws IOException {
        Path file = Files.copy(Path.of("src/test/resources/plans-by-header.yaml"), folder.resolve("rules.yaml"));
        try (Node node = new Node(TOKEN, "sluice.rules=" + file).ready()) {
            admin(node)
                    .get("/admin/api/rules")
                    .then()
                    .body("rules.name", equalTo(List.of("plan", "quota", "backend")))
                    .body(
                            "rules[0].overrides",
                            equalTo(List.of(
                                    "client acme: 6000/1m",
                                    "tier pro: 600/1m, 20000/1h",
                                    "path /reports/export: cost 10")))
                    .body("failedReload", nullValue());
            Files.writeString(file, "rules: []");
            Child.eventually(() -> node.metric("sluice_reload_failures_total") == 1);
            admin(node)
                    .get("/admin/api/rules")
                    .then()
                    .body("failedReload.mistakes[0]", containsString(":1: the file has no rules"));

            Files.writeString(file, "rules: [{name: other, limits: 1/s}]");
            Child.eventually(() -> node.get("/q/metrics").body().contains("rule=\"other\""));
            assertThat(node.get("/q/metrics").body()).doesNotContain("rule=\"plan\"");
            assertThat(node.metric("sluice_rules_stale")).isZero();
            assertThat(node.child().output())
                    .containsOnlyOnce("Sluice is limiting on port " + node.port() + " with 3 rules from " + file
                            + "; counters are in memory");
        }
    }

    @Test
    void aResetOnRedisReachesTheOtherNode() {
        String rules = Node.rules("rules: [{name: r, limits: 1/hour}]");
        try (RedisServer redis = new RedisServer().start();
                Node a = new Node(TOKEN, rules, RedisServer.hosts(redis), "sluice.store-timeout=20s");
                Node b = new Node(rules, RedisServer.hosts(redis), "sluice.store-timeout=20s")) {
            List.of(a, b).forEach(Node::sharing);
            assertThat(List.of(b.data("a;b c"), b.data("a;b c"), b.get("/data").status()))
                    .containsExactly(200, 429, 200);
            Supplier<RequestSpecification> counter =
                    () -> admin(a.ready()).queryParam("rule", "r").queryParam("client", "a;b c");
            counter.get()
                    .get("/admin/api/counters")
                    .then()
                    .body("allowed", equalTo(false))
                    .body("limits[0].remaining", equalTo(0));
            admin(a).get("/admin/api/counters?rule=r&ip=127.0.0.1").then().body("allowed", equalTo(false));
            admin(a).delete("/admin/api/counters?rule=r&Client=a")
                    .then()
                    .statusCode(400)
                    .body("error", containsString("per client"));
            admin(a).delete("/admin/api/counters?rule=nope&client=a").then().statusCode(400);

            counter.get().delete("/admin/api/counters").then().statusCode(204);
            counter.get().get("/admin/api/counters").then().body("limits[0].remaining", equalTo(1));
            Child.eventually(() -> b.data("a;b c") == 200);

            redis.signal("KILL");
            counter.get().delete("/admin/api/counters").then().statusCode(503);
            assertThat(a.metric("sluice_store_fallback")).isEqualTo(1);
        }
    }

    @Test
    void promtoolAcceptsTheMetricsAndTheAlertsThatUseThem(@TempDir Path folder) throws IOException {
        String promtool = Programs.require("promtool", "prometheus");
        Path alerts = Path.of("src/main/prometheus/alerts.yaml");
        try (RedisServer redis = new RedisServer().start();
                Node node = new Node(RedisServer.hosts(redis), "sluice.store-timeout=20s").ready()) {
            IntStream.range(0, 5).forEach(i -> node.data("secret"));
            assertThat(node.metric("sluice_decisions_total{outcome=\"allowed\",rule=\"default\""))
                    .isEqualTo(3);
            assertThat(node.metric("sluice_decisions_total{outcome=\"refused\",rule=\"default\""))
                    .isEqualTo(2);
            assertThat(node.metric("sluice_store_latency_seconds_count")).isGreaterThanOrEqualTo(4);
            String metrics = node.get("/q/metrics").body();
            assertThat(metrics)
                    .doesNotContain("secret")
                    .contains(Pattern.compile("sluice_\\w+")
                            .matcher(Files.readString(alerts))
                            .results()
                            .map(name -> "\n" + name.group())
                            .toList());

            try (Child checkMetrics = new Child(new ProcessBuilder(promtool, "check", "metrics")
                            .redirectInput(Files.writeString(folder.resolve("metrics"), metrics)
                                    .toFile()));
                    Child checkAlerts = new Child(promtool, "check", "rules", alerts.toString())) {
                assertThat(checkMetrics.exitCode())
                        .withFailMessage(checkMetrics::output)
                        .isZero();
                assertThat(checkAlerts.exitCode())
                        .withFailMessage(checkAlerts::output)
                        .isZero();
            }
        }
    }

    /** The routes that the guides show. Those of an LLM provider also begin with /v1, so ours are named. */
    private static List<String> routesInTheManual() throws IOException {
        Pattern route = Pattern.compile("/admin/api/\\w+|/v1/(check|settle|forward-auth|auth-request)");
        List<String> routes = new ArrayList<>();
        for (String page : List.of("guides/dashboard.md", "guides/gateways.md", "guides/permits.md")) {
            route.matcher(Files.readString(Path.of("docs", page)))
                    .results()
                    .forEach(found -> routes.add(found.group()));
        }
        return routes;
    }

    @Test
    void openApiDescribesRoutesThatExistWithExamplesThatWork() throws IOException {
        try (Node node = new Node(TOKEN).ready()) {
            JsonObject paths = new JsonObject(new Yaml()
                            .<Map<String, Object>>load(node.get("/q/openapi").body()))
                    .getJsonObject("paths");
            assertThat(paths.fieldNames())
                    .contains(
                            "/data",
                            "/v1/check",
                            "/v1/forward-auth",
                            "/v1/auth-request",
                            "/admin/api/rules",
                            "/admin/api/explain",
                            "/admin/api/counters")
                    .containsAll(routesInTheManual())
                    .allSatisfy(path -> assertThat(
                                    node.get(path.replaceAll("[{}]", ""), "Authorization: Bearer open-sesame")
                                            .status())
                            .isNotEqualTo(404));
            JsonObject example = paths.getJsonObject("/v1/check")
                    .getJsonObject("post")
                    .getJsonObject("requestBody")
                    .getJsonObject("content")
                    .getJsonObject("application/json")
                    .getJsonObject("example");
            node.http().body(example.encode()).post("/v1/check").then().body("allowed", equalTo(true));
        }
    }

    @Test
    void tenWrongTokensLockAnAddressOutWithOneLogLine() {
        try (Node node = new Node(TOKEN).ready();
                Wire guesser = new Wire(node.port(), Programs.otherLoopback(2))) {
            List<Integer> statuses = IntStream.range(0, 200)
                    .mapToObj(i -> Wire.request(
                            "GET", "/admin/api/rules", "Authorization: Bearer " + (i < 199 ? "guess" : "open-sesame")))
                    .map(request -> guesser.send(request).read().status())
                    .toList();
            assertThat(statuses.subList(0, 10)).containsOnly(401);
            assertThat(statuses.subList(10, 200)).containsOnly(429);
            admin(node).get("/admin/api/rules").then().statusCode(200);
            assertThat(node.child().output())
                    .containsOnlyOnce("127.0.0.2 has sent 10 wrong admin tokens")
                    .doesNotContain("guess");
        }
    }

    @Test
    void onlyScrapersReadTheMetricsAndAHundredAtOnceFitInTheHeap() {
        String rules = IntStream.range(0, 10_000)
                .mapToObj(i -> "- {name: rule-" + i + ", match: {path: /r" + i + "}, limits: 1/s}\n")
                .collect(Collectors.joining("", "rules:\n", ""));
        try (Node node = new Node("-Xmx256m", Node.rules(rules), "sluice.trusted-proxies=127.0.0.1").ready()) {
            assertThat(List.of("/q/metrics", "/q/metrics/", "//q/%6detrics", "/q/metrics/prometheus"))
                    .allMatch(path ->
                            node.get(path, "X-Forwarded-For: 203.0.113.7").status() == 403);
            List<Wire> scrapes = Stream.generate(() -> new Wire(node.port()).send(Wire.request("GET", "/q/metrics")))
                    .limit(100)
                    .toList();
            assertThat(scrapes).allMatch(scrape -> scrape.read().body().contains("rule-9999"));
            scrapes.forEach(Wire::close);
            assertThat(node.child().output()).doesNotContain("OutOfMemory");
        }
    }

    @Test
    @Tag("long")
    void aReloadThatCannotFitIsRefusedAndCounted(@TempDir Path folder) throws IOException {
        Path file = Files.writeString(folder.resolve("rules.yaml"), "rules: [{name: r, limits: 1/h}]");
        try (Node node = new Node(Node.heap(256), "sluice.rules=" + file).ready()) {
            new Load().on(node.port(), 600_000, 64, i -> "invented-" + i).finish();
            Files.writeString(file, CommandsIT.tierOf(300_000));
            Child.eventually(() -> node.child().output().contains("Reloaded the rules"));
            Files.writeString(file, CommandsIT.tierOf(1_500_000));
            Child.eventually(() -> node.metric("sluice_reload_failures_total") == 1);
            assertThat(node.metric("sluice_rules_stale")).isEqualTo(1);
            assertThat(node.data("invented-1")).isEqualTo(429);
            Child.eventually(() -> node.child().output().contains("raise -Xmx"));
            assertThat(node.child().output()).doesNotContain("OutOfMemory");
        }
    }

    @Test
    void aKeyIsNeverShownWholeButItsCounterCanBeReset() {
        String rules = Node.rules(
                "{headers: {client: X-Api-Key}, rules: [{name: r, limits: 1/h, except: {client: sk_live_internal_0000}, match: {regoin: '*'}}, {name: s, limits: 1/h}]}");
        try (Node node = new Node(TOKEN, rules).ready()) {
            IntSupplier send =
                    () -> node.get("/data", "X-Api-Key: sk_live_customer_1234").status();
            assertThat(List.of(send.getAsInt(), send.getAsInt())).containsExactly(200, 429);
            JsonPath status = admin(node).get("/admin/api/status").jsonPath();
            String inForce = admin(node).get("/admin/api/rules").asString();
            assertThat(status.prettify() + inForce + node.child().output()).doesNotContain("sk_live");
            assertThat(List.of(inForce, node.child().output()))
                    .allMatch(text -> text.contains(":1: warning: nothing supplies"));
            admin(node)
                    .delete("/admin/api/counters?rule=s&counter-id=" + status.getString("mostRefused[0].id"))
                    .then()
                    .statusCode(204);
            assertThat(send.getAsInt()).isEqualTo(200);
        }
    }
}
