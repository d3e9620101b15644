package dev.sluice.server.proxy;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import dev.sluice.Child;
import dev.sluice.Node;
import dev.sluice.StartsServers;
import dev.sluice.Wire;
import dev.sluice.support.io.Hashes;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Two providers behind one process. */
class RoutesIT extends StartsServers {
    private final int port = Child.freePort();
    private final Map<String, Queue<String>> seen = new ConcurrentHashMap<>();

    @TempDir
    Path folder;

    /** Notes each request's headers, and answers with its name and a usage of 100 tokens. */
    private String provider(String name, String usage) throws IOException {
        seen.put(name, new ConcurrentLinkedQueue<>());
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 64);
        server.createContext("/", exchange -> {
            exchange.getRequestBody().readAllBytes();
            seen.get(name).add(new TreeMap<>(exchange.getRequestHeaders()).toString());
            byte[] body = ("{\"id\": \"" + name + "\", \"usage\": " + usage + "}").getBytes(UTF_8);
            exchange.getResponseHeaders().add("Content-Type", "application/json");
            exchange.getResponseHeaders().add("X-Provider", name);
            boolean posts = exchange.getRequestMethod().equals("POST");
            exchange.sendResponseHeaders(200, posts ? body.length : -1);
            exchange.getResponseBody().write(body, 0, posts ? body.length : 0);
            exchange.close();
        });
        server.start();
        run((AutoCloseable) () -> server.stop(0));
        return "http://127.0.0.1:" + server.getAddress().getPort();
    }

    /** The routes are given as variables, as the manual shows. */
    private Node startProviders(String rule) throws IOException {
        Path keys = Files.writeString(
                folder.resolve("keys.yaml"),
                Stream.of("search", "ads")
                        .map(team -> "- {sha256: "
                                + HexFormat.of().formatHex(Hashes.sha256(("key-of-" + team).getBytes(UTF_8)))
                                + ", client: " + team + "}\n")
                        .collect(Collectors.joining()));
        return run(new Node(
                        Map.of(
                                "SLUICE_UPSTREAM",
                                        provider("openai", "{\"prompt_tokens\": 60, \"completion_tokens\": 40}"),
                                "SLUICE_UPSTREAM_HEADERS_AUTHORIZATION", "Bearer secret-openai",
                                "SLUICE_ROUTE_ANTHROPIC_UPSTREAM",
                                        provider("anthropic", "{\"input_tokens\": 60, \"output_tokens\": 40}"),
                                "SLUICE_ROUTE_ANTHROPIC_PATH", "/v1/messages/**",
                                "SLUICE_ROUTE_ANTHROPIC_UPSTREAM_HEADERS_X_API_KEY", "secret-anthropic",
                                "SLUICE_ROUTE_ANTHROPIC_UPSTREAM_HOST", "upstream",
                                "SLUICE_ROUTE_ANTHROPIC_UPSTREAM_TIMEOUT", "50s",
                                "SLUICE_ROUTE_ANTHROPIC_ASK_USAGE", "false"),
                        Node.rules("{identity: {api-keys: {header: [Authorization, X-Api-Key], file: " + keys
                                + "}}, rules: [" + rule + "]}"),
                        "sluice.proxy-port=" + port))
                .ready();
    }

    private int call(String team, String path) {
        return Wire.post(
                        port,
                        path,
                        "{\"model\": \"m\", \"max_tokens\": 1}",
                        "Content-Type: application/json",
                        "X-Api-Key: key-of-" + team)
                .status();
    }

    @Test
    void eachTeamHasOneBudgetAtBothProviders() throws IOException {
        startProviders("{name: budget, cost: tokens, limits: 200/day}");
        assertThat(List.of(
                        call("search", "/v1/messages"),
                        call("search", "/v1/chat/completions"),
                        call("search", "/v1/messages"),
                        call("search", "/v1/chat/completions"),
                        call("ads", "/v1/messages")))
                .containsExactly(200, 200, 429, 429, 200);
        assertThat(seen.get("openai")).hasSize(1);
        assertThat(seen.get("anthropic")).hasSize(2).allMatch(headers -> headers.contains("Host=[127.0.0.1:"));
    }

    @Test
    void neitherProviderSeesTheOthersKeyUnderAnySpellingOfThePath() throws IOException {
        startProviders("{name: all, limits: unlimited}");
        List<String> pieces = List.of(
                "",
                "/",
                "/v1/messages",
                "/V1/Messages",
                "/v1/%6Dessages",
                "/v1%2Fmessages",
                "/v1/chat",
                "/..",
                "/%2e%2e",
                "/.",
                ";x",
                "%5C..",
                "/x%2Fy");
        Map<Integer, Integer> statuses = new TreeMap<>();
        // A sign-in pins the connection to a backend, which must not take it to another route.
        for (String signIn : List.of("X-Plain: 1", "Authorization: NTLM abc")) {
            Wire wire = run(new Wire(port));
            for (int i = 0; i < pieces.size() * pieces.size() * 2; i++) {
                String path = (i % 2 == 0 ? "/v1/messages" : "/a")
                        + pieces.get(i / 2 % pieces.size())
                        + pieces.get(i / 2 / pieces.size());
                String request = Wire.request(
                        "GET", i % 3 == 0 ? path.replace("/a/", "/a/../") : path, signIn, "X-Api-Key: key-of-ads");
                statuses.merge(wire.send(request).read().status(), 1, Integer::sum);
            }
        }
        assertThat(statuses).containsKeys(200, 400);
        assertThat(Wire.get(port, "/v1/messages//../chat").status()).isEqualTo(400);
        seen.forEach((name, requests) -> assertThat(requests)
                .hasSizeGreaterThan(50)
                .allMatch(headers ->
                        headers.contains("secret-" + name) && headers.split("secret-|key-of", -1).length == 2));
    }

    @Test
    void theRouteIsAnAttributeAndOtherRequestsGet404() throws IOException {
        Path log = folder.resolve("access.jsonl");
        Node node = run(new Node(
                        Node.rules(
                                "{headers: {route: {header: X-Route, from: anyone}}, rules: [{name: each, per: route, limits: 1/hour}, {name: slip, match: {route: API}, limits: 0/s}]}"),
                        "sluice.route.my-site.upstream=" + provider("site", "0"),
                        "sluice.route.my-site.path=/site/**,/",
                        "sluice.route.my-site.upstream-headers.X-Secret=of-site",
                        "sluice.route.api.upstream=" + provider("api", "0"),
                        "sluice.route.api.host=api.test",
                        "sluice.access-log=" + log,
                        "sluice.proxy-port=" + port))
                .ready();
        assertThat(Wire.get(port, "/site/a").headers()).containsEntry("x-provider", "site");
        assertThat(Wire.get(port, "/", "X-Route: api").status()).isEqualTo(429);
        assertThat(Wire.get(port, "http://api.test/site/a").headers()).containsEntry("x-provider", "api");
        assertThat(Wire.get(port, "/other").status()).isEqualTo(404);
        assertThat(node.child().output()).contains("\"slip\" names a route that is not one of these: api, my-site");
        assertThat(seen.get("site").remove()).contains("of-site");
        assertThat(seen.get("api").remove()).doesNotContain("of-site");
        Child.eventually(() -> Files.readString(log).contains("\"route\":\"my-site\""));
    }

    @Test
    void eachRouteHasItsOwnAutomaticLimit() throws IOException {
        Node node = run(new Node(
                        "sluice.limit=auto",
                        "sluice.upstream=" + provider("rest", "0"),
                        "sluice.route.api.upstream=" + provider("api", "0"),
                        "sluice.route.api.path=/api",
                        "sluice.proxy-port=" + port))
                .ready();
        Stream.of("/", "/api", "/api").forEach(path -> Wire.get(port, path));
        assertThat(Stream.of("auto", "auto-api")
                        .map(rule -> node.metric("sluice_decisions_total{outcome=\"allowed\",rule=\"" + rule + "\",}")))
                .containsExactly(1.0, 2.0);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            SLUICE_ROUTE_B_PATH                       | /b        | sluice.route.b.upstream must be set
            SLUICE_ROUTE_B_UPSTREAM                   | http://b  | sluice.route.b.host or sluice.route.b.path must be set
            SLUICE_ROUTE_B_UPSTREAM_HEADERS_X_API_KEY | secret    | must be for a route that has an upstream
            SLUICE_UPSTREAM_HEADERS_AUTHORIZATION     | secret    | because a route gets only its own
SLUICE_ROUTE_MY_API_UPSTREAM              | http://b  | only letters and digits
SLUICE_ROUTE_A_HOST                       | a/b       | sluice.route.a: "a/b" is not a host name
            """)
    void aMistakeStopsStartUp(String variable, String value, String message) {
        Node node = run(new Node(
                Map.of(variable, value),
                "sluice.route.a.upstream=http://127.0.0.1:1",
                "sluice.route.a.path=/a",
                "sluice.proxy-port=" + port));
        assertThat(node.child().exitCode()).isEqualTo(1);
        assertThat(node.child().output()).contains(message).doesNotContain("secret");
    }
}
