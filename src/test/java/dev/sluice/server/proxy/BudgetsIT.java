package dev.sluice.server.proxy;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.Child;
import dev.sluice.MemcachedProcess;
import dev.sluice.Node;
import dev.sluice.Programs;
import dev.sluice.RedisServer;
import dev.sluice.StartsServers;
import dev.sluice.Wire;
import io.airlift.compress.zstd.ZstdOutputStream;
import io.vertx.core.json.JsonObject;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.zip.DeflaterOutputStream;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Budgets for LLMs: the shipped example with the real SDKs, and the cases that it refuses outright. */
class BudgetsIT extends StartsServers {
    private static final String SECRET = "sk-of-the-provider";
    private static final String JSON = "Content-Type: application/json";

    private final int providerPort = Child.freePort();
    private final int port = Child.freePort();

    @TempDir
    private Path folder;

    /** A month must not start over during a test, nor be within a minute of that. */
    @BeforeEach
    void keepClearOfMidnight() {
        await().atMost(Duration.ofMinutes(5))
                .until(() -> LocalTime.now(ZoneOffset.UTC).isBefore(LocalTime.of(23, 57)));
    }

    private Map<String, String> variablesOf(String store) {
        Map<String, String> variables = new HashMap<>(
                Map.of("OPENAI_API_KEY", SECRET, "SLUICE_DECISION_LOG", "-", "SLUICE_STORE_TIMEOUT", "20s"));
        switch (store) {
            case "Redis" ->
                variables.put(
                        "QUARKUS_REDIS_HOSTS", run(new RedisServer().start()).uri());
            case "Memcached" ->
                variables.put(
                        "SLUICE_MEMCACHED_HOSTS",
                        run(new MemcachedProcess("-M").start()).host());
            default -> {}
        }
        return variables;
    }

    private Recipe startExample(String store) throws IOException {
        run(Programs.nodeScript("llm-provider.mjs", String.valueOf(providerPort), SECRET))
                .awaitPort(providerPort);
        return run(new Recipe("LLM budgets", folder, providerPort, variablesOf(store), UnaryOperator.identity()));
    }

    private void runClients(Recipe recipe, String which) throws IOException {
        Child clients = run(Programs.nodeScript(
                "llm-clients.mjs",
                String.valueOf(recipe.proxyPort),
                String.valueOf(recipe.port),
                String.valueOf(providerPort),
                Files.readString(folder.resolve("target/llm/search.key")),
                SECRET,
                which));
        assertThat(clients.exitCode())
                .withFailMessage(() -> clients.output() + recipe.log())
                .isZero();
    }

    @Test
    void everyCallOfTheSdksIsMeteredFreeOrRefused() throws IOException {
        Recipe recipe = startExample("memory");

        runClients(recipe, "all");
        Path log = folder.resolve("target/llm/access.jsonl");
        Child.eventually(() -> Files.readString(log).contains("\"refusedBy\":\"budget\",\"model\":\""));
        Child.eventually(() -> recipe.log().contains("\"near_limit\",\"rule\":\"budget\",\"limit\":\"$500/month\""));
        assertThat(recipe.log()).doesNotContain(SECRET, "ERROR", "had no usage");
    }

    @ParameterizedTest
    @ValueSource(strings = {"memory", "Redis", "Memcached"})
    void theMonthInTheAccessLogEqualsTheCounter(String store) throws IOException {
        Programs.require("jq", "jq");
        Programs.require("curl", "curl");
        Recipe recipe = startExample(store);
        runClients(recipe, "paid");
        Supplier<JsonObject> byModel = () -> new JsonObject(recipe.run(2)).getJsonObject("search", new JsonObject());

        Child.eventually(() -> byModel.get().stream()
                        .mapToLong(model -> ((Number) model.getValue()).longValue())
                        .sum()
                == Long.parseLong(recipe.run(1)));
        assertThat(byModel.get().getMap())
                .containsEntry("large-a", 6_840)
                .containsEntry("small-c", 175)
                .containsEntry("large-broken", 0);
        Path log = folder.resolve("target/llm/access.jsonl");
        assertThat(log)
                .content()
                .contains(
                        "\"cost\":700,\"refusedBy\":null,\"model\":\"large-d\",\"inputTokens\":500,\"cachedTokens\":400,\"outputTokens\":200,\"price\":3480}");
    }

    @ParameterizedTest
    @ValueSource(strings = {"memory", "Redis", "Memcached"})
    void aMillionDollarsAreCountedToTheMillionthAndOutlastARestart(String store) {
        String[] settings = {
            Node.rules(
                    "{prices: [{input: 1, output: 1}], rules: [{name: r, cost: price, algorithm: fixed-window, limits: $1000000/month}]}"),
            "sluice.state-dir=" + folder,
            "quarkus.shutdown.delay=0"
        };
        Map<String, String> variables = variablesOf(store);
        Node first = run(new Node(variables, settings)).ready();
        IntStream.range(0, 6).forEach(i -> first.check("{'client': 'a', 'mode': 'force', 'cost': 1000000000}"));
        String permit = first.check("{'client': 'a'}").getString("permit");
        assertThat(Wire.post(first.port(), "/v1/settle", "{\"permit\": \"" + permit + "\", \"cost\": 7}")
                        .body())
                .contains("true");
        first.stop("TERM");

        assertThat(run(new Node(variables, settings)).ready().remaining("{'client': 'a'}"))
                .isEqualTo(993_999_999_993L);
    }

    private Node startPlain(String... more) throws IOException {
        Stream<String> settings = Stream.of(
                Node.rules(
                        "rules: [{name: tokens, cost: tokens, limits: 1000000/day}, {name: flag, match: {path: /flag, body.a: true}, limits: 0/s}]"),
                "sluice.upstream=" + run(new Backend()).url(),
                "sluice.proxy-port=" + port,
                "-Xmx128m",
                "-Dio.netty.leakDetection.level=paranoid");
        return run(new Node(Stream.concat(settings, Stream.of(more)).toArray(String[]::new)))
                .ready();
    }

    @Test
    void whatCannotBeReadIsChargedItsEstimateOrRefused() throws IOException {
        Node node = startPlain("sluice.ask-usage=false");
        Supplier<Long> used = () -> 1_000_000 - node.remaining("{'ip': '127.0.0.1'}");
        String call = "{\"max_tokens\": 900, \"stream\": true}";

        assertThat(Wire.get(port, "/v1/models").status()).isEqualTo(200);
        assertThat(Wire.post(port, "/v1/messages/count_tokens", call, JSON).status())
                .isEqualTo(200);
        Child.eventually(() -> used.get() == 0);
        assertThat(Wire.post(port, "/v1/chat/completions", call, JSON).body())
                .startsWith("/v1/chat/completions " + call.length() + " ");
        assertThat(used.get()).isEqualTo(909);
        assertThat(Wire.post(port, "/v1/responses", "{\"background\": true}", JSON)
                        .status())
                .isEqualTo(200);
        assertThat(used.get()).isEqualTo(909 + 1_005);
        assertThat(node.metric("sluice_upstream_without_usage_total")).isEqualTo(1);
        assertThat(node.child().output()).contains("\"/v1/chat/completions\" had no usage");
        Wire.Answer upgrade = Wire.get(port, "/v1/responses", "Connection: Upgrade", "Upgrade: websocket");
        assertThat(upgrade.status()).isEqualTo(403);
        assertThat(upgrade.body()).contains("WebSocket");
    }

    private static String packed(String encoding, String start, int blankMegabytes) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (OutputStream out =
                switch (encoding) {
                    case "gzip" -> new GZIPOutputStream(bytes);
                    case "deflate" -> new DeflaterOutputStream(bytes);
                    default -> new ZstdOutputStream(bytes);
                }) {
            out.write(start.getBytes(UTF_8));
            for (int i = 0; i < blankMegabytes; i++) {
                out.write(" ".repeat(1 << 20).getBytes(UTF_8));
            }
        }
        return bytes.toString(ISO_8859_1);
    }

    @Test
    void aCompressedBodyIsReadInBoundedMemory() throws IOException {
        Node node = startPlain();
        for (String encoding : List.of("gzip", "deflate", "zstd")) {
            BiFunction<String, String, Wire.Answer> post =
                    (path, body) -> Wire.post(port, path, body, JSON, "Content-Encoding: " + encoding);
            String harmless = packed(encoding, "{\"a\": false}", 7);
            String bomb = packed(encoding, "{}", 200);

            assertThat(post.apply("/flag", packed(encoding, "{\"a\": true}", 0)).status())
                    .isEqualTo(429);
            assertThat(post.apply("/flag", harmless.substring(0, harmless.length() / 2))
                            .status())
                    .isEqualTo(400);
            assertThat(IntStream.range(0, 10)
                            .parallel()
                            .map(i ->
                                    post.apply(i < 5 ? "/flag" : "/other", bomb).status()))
                    .containsOnly(413);
            assertThat(post.apply("/v1/chat/completions", packed(encoding, "{\"stream\": true}", 0))
                            .body())
                    .startsWith("/v1/chat/completions 56 ")
                    .doesNotContain(encoding);
            String small = packed(encoding, "{\"a\": false}", 0);
            assertThat(post.apply("/flag", small).body())
                    .startsWith("/flag " + small.length() + " ")
                    .contains(encoding);
        }
        assertThat(Wire.post(port, "/flag", packed("gzip", "", 0).repeat(100_000), JSON, "Content-Encoding: gzip")
                        .status())
                .isEqualTo(400);
        assertThat(Wire.post(
                                port,
                                "/flag",
                                packed("gzip", "a=false", 0) + "&a=true",
                                "Content-Type: application/x-www-form-urlencoded",
                                "Content-Encoding: gzip")
                        .status())
                .isEqualTo(415);
        assertThat(Wire.post(port, "/flag", "{\"a\": null}", JSON).status()).isEqualTo(200);
        assertThat(Wire.post(port, "/flag", "{\"a\": true, \"a\": null}", JSON).status())
                .isEqualTo(400);
        assertThat(Wire.post(
                                port,
                                "/v1/chat/completions",
                                packed("zstd", "{\"stream\": true}", 1),
                                JSON,
                                "Content-Encoding: zstd")
                        .body())
                .startsWith("/v1/chat/completions " + ((1 << 20) + 56) + " ");
        assertThat(Wire.post(port, "/flag", "{}", JSON, "Content-Encoding: br").status())
                .isEqualTo(415);
        assertThat(node.child().output()).doesNotContain("OutOfMemory", "LEAK");
    }
}
