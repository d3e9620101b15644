package dev.sluice.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import dev.sluice.Browser;
import dev.sluice.Child;
import dev.sluice.Gateways;
import dev.sluice.Node;
import dev.sluice.Programs;
import dev.sluice.Wire;
import dev.sluice.support.text.Words;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The shipped files, with only their addresses changed, in the real programs. */
class BalancersIT {
    enum Balancer {
        NGINX,
        CADDY
    }

    private static final String RULES = """
            headers: {tenant: X-Tenant}
            rules:
              - {name: default, per: [client, tenant], limits: 3/hour}
              - {name: paid, match: {method: DELETE, path: /paid/**, host: localhost}, limits: 0/s, status: 402, message: Pay first}
            """;

    /** Locations of the user's own. */
    private static final String NGINX_LOCATIONS = """
            location /redirect { try_files /nonexistent /again; }
            location /again { try_files /nonexistent /done; }
            location /denied { deny all; }
            """;

    @TempDir
    Path folder;

    private final int port = Child.freePort();
    private final List<String> backendSaw = new CopyOnWriteArrayList<>();
    private HttpServer backend;
    private Node sluice;
    private Child balancer;

    private void start(Balancer which, UnaryOperator<String> edit, String... settings) throws IOException {
        Programs.require(Words.of(which), Words.of(which));
        sluice = new Node(settings.length == 0 ? new String[] {Node.rules(RULES)} : settings);
        backend = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        backend.createContext("/", exchange -> {
            backendSaw.add(exchange.getRequestMethod() + " " + exchange.getRequestURI() + " "
                    + exchange.getRequestBody().readAllBytes().length);
            exchange.getResponseHeaders().add("Access-Control-Allow-Origin", "*");
            exchange.getResponseHeaders().add("Access-Control-Allow-Headers", "X-Page");
            exchange.getResponseHeaders()
                    .add("X-User", String.valueOf(exchange.getRequestHeaders().getFirst("Authorization")));
            exchange.sendResponseHeaders(exchange.getRequestURI().getPath().equals("/forbidden") ? 403 : 200, 7);
            exchange.getResponseBody().write("backend".getBytes(UTF_8));
            exchange.close();
        });
        backend.start();
        String shipped = edit.apply(Files.readString(
                        Path.of("src/main/gateways", which == Balancer.NGINX ? "nginx.conf" : "Caddyfile")))
                .replace("127.0.0.1:8080", "127.0.0.1:" + sluice.port())
                .replace("127.0.0.1:9000", "127.0.0.1:" + backend.getAddress().getPort());
        balancer = which == Balancer.NGINX
                ? Gateways.nginx(
                        folder, shipped.replace("listen 8000;", "listen 127.0.0.1:" + port + ";" + NGINX_LOCATIONS))
                : Gateways.caddy(folder, shipped, Map.of("SITE", ":" + port));
        balancer.awaitPort(port);
        sluice.ready();
    }

    @AfterEach
    void stop() {
        if (balancer != null) {
            balancer.close();
        }
        if (sluice != null) {
            sluice.close();
            backend.stop(0);
        }
    }

    private Wire.Answer send(String request) {
        try (Wire wire = new Wire(port)) {
            return wire.send(request).read();
        }
    }

    @ParameterizedTest
    @EnumSource
    void aClientSeesItsLimitAndForgingGainsNothing(Balancer which) throws IOException {
        start(which, UnaryOperator.identity());
        Wire.Answer first = Wire.get(port, "/a?q=1");
        assertThat(first.status() + first.body()).isEqualTo("200backend");
        assertThat(first.headers())
                .containsEntry("ratelimit", "\"default\";a=2;w=3600")
                .containsEntry("ratelimit-policy", "\"default\";q=3;w=3600")
                .doesNotContainKey("cache-control");

        Wire.Answer paid = send(Wire.request("DELETE", "/x/../%70aid/1.html"));
        assertThat(paid.status() + paid.body()).isEqualTo("402{\"error\":\"Pay first\"}");

        Wire.Answer forbidden = Wire.get(port, "/forbidden", "Connection: Upgrade", "Upgrade: h2c");
        assertThat(forbidden.status() + forbidden.body()).isEqualTo("403backend");

        assertThat(send(Wire.request("POST", "/upload", "Content-Length: " + (2 << 20)) + "x".repeat(2 << 20))
                        .status())
                .isEqualTo(200);

        for (String forged : List.of(
                "X-Forwarded-For: 203.0.113.7",
                "X-Client-Id: someone",
                "X-Tenant: other",
                "X-Forwarded-Uri: /",
                "Connection: X-Forwarded-For, X-Forwarded-Uri")) {
            Wire.Answer refused = Wire.get(port, "/page.html", forged);
            assertThat(refused.status() + refused.body()).as(forged).isEqualTo("429{\"error\":\"Too many requests\"}");
            assertThat(refused.headers())
                    .containsEntry("content-type", "application/json")
                    .containsEntry("cache-control", "no-store");
            assertThat(refused.headers().get("ratelimit"))
                    .isEqualTo("\"default\";a=0;w=" + refused.headers().get("retry-after"));
        }
        assertThat(backendSaw).containsExactly("GET /a?q=1 0", "GET /forbidden 0", "POST /upload " + (2 << 20));

        try (Wire other = new Wire(port, Programs.otherLoopback(2))) {
            assertThat(other.send(Wire.request("GET", "/")).read().status())
                    .as("another address")
                    .isEqualTo(200);
        }
    }

    @ParameterizedTest
    @EnumSource
    void noHeaderOfTheRulesTableCanBeForged(Balancer which) throws IOException {
        start(
                which,
                UnaryOperator.identity(),
                Node.rules("{headers: {org: X-Org}, rules: [{name: a, per: org, limits: 2/h}]}"));

        assertThat(IntStream.range(0, 3)
                        .map(i -> Wire.get(port, "/", "X-Org: " + "listed:".repeat(i) + "invented-" + i)
                                .status()))
                .containsExactly(200, 200, 429);
    }

    @ParameterizedTest
    @EnumSource
    void sluiceDownIs503ButTheBackendDownIs502(Balancer which) throws IOException {
        start(which, UnaryOperator.identity());
        backend.stop(0);
        assertThat(Wire.get(port, "/").status()).isEqualTo(502);
        sluice.stop("KILL");
        Wire.Answer answer = Wire.get(port, "/");
        assertThat(answer.status() + answer.body()).isEqualTo("503{\"error\":\"The rate limiter is unavailable\"}");
    }

    @ParameterizedTest
    @EnumSource
    void theMarkedPlacePassesOnAnIdentity(Balancer which) throws IOException {
        start(
                which,
                file -> file.replace("X-Client-Id \"\";", "X-Client-Id $request_uri;")
                        .replace(
                                "#   header_up X-Client-Id listed:{http.auth.user.id}",
                                "header_up X-Client-Id listed:{http.request.orig_uri.query}"));
        assertThat(Stream.of("ana", "ana", "ana", "ana", "ben")
                        .map(user -> Wire.get(port, "/?user=" + user, "X-Client-Id: x", "Connection: X-Client-Id")
                                .status()))
                .containsExactly(200, 200, 200, 429, 200);
    }

    @Test
    void nginxChargesAnInternalRedirectOnceAndKeepsItsOwn403() throws IOException {
        start(Balancer.NGINX, UnaryOperator.identity());
        Wire.Answer redirected = Wire.get(port, "/redirect");
        assertThat(backendSaw).containsExactly("GET /done 0");
        assertThat(redirected.headers()).containsEntry("ratelimit", "\"default\";a=2;w=3600");
        assertThat(Wire.get(port, "/denied").status()).isEqualTo(403);
        assertThat(Wire.get(port, "/").headers().get("ratelimit")).contains("a=1");
    }

    @ParameterizedTest
    @EnumSource
    void aPageOnAnotherOriginReadsItsRefusalAndPreflightsAreFree(Balancer which) throws IOException {
        start(
                which,
                UnaryOperator.identity(),
                Node.rules("{cors: {origins: 'http://127.0.0.1:*'}, rules: [{name: r, limits: 4/minute}]}"));
        try (Browser browser = new Browser()) {
            browser.open("http://127.0.0.1:" + backend.getAddress().getPort() + "/page");
            String fetch = "fetch('http://127.0.0.1:" + port + "/' + Math.random(), {headers: {'X-Page': '1'}})"
                    + ".then(answer => [answer.status, answer.headers.get('RateLimit').split(';')[1], answer.headers.has('Retry-After')].join(' '))";
            assertThat(IntStream.range(0, 5).mapToObj(i -> browser.evaluate(fetch)))
                    .containsExactly(
                            "200 a=3 false", "200 a=2 false", "200 a=1 false", "200 a=0 false", "429 a=0 true");
        }
        assertThat(backendSaw)
                .filteredOn(request -> request.startsWith("OPTIONS"))
                .hasSize(5);
        assertThat(Wire.get(port, "/", "Origin: https://other.example").headers())
                .doesNotContainKey("access-control-allow-origin");
    }

    @ParameterizedTest
    @EnumSource
    void visitorsBehindATrustedCdnHaveTheirOwnCountersAndLegacyHeaders(Balancer which) throws IOException {
        String cdn = Programs.otherLoopback(2);
        start(
                which,
                UnaryOperator.identity(),
                Node.rules("rules: [{name: r, limits: 1/hour}]"),
                "sluice.trusted-proxies=" + cdn,
                "sluice.headers=legacy");
        try (Wire wire = new Wire(port, cdn)) {
            assertThat(Stream.of("203.0.113.1", "203.0.113.2", "6.6.6.6, 203.0.113.1")
                            .map(visitor -> wire.send(Wire.request("GET", "/", "X-Forwarded-For: " + visitor))
                                    .read())
                            .map(answer ->
                                    answer.status() + " " + answer.headers().get("x-ratelimit-limit")))
                    .containsExactly("200 1", "200 1", "429 1");
        }
    }

    @Test
    void nginxCanAuthenticateFirst() throws IOException {
        int outer = Child.freePort();
        String auth = Files.readString(Path.of("src/main/gateways/nginx-auth.conf"))
                .replace("listen 8001", "listen 127.0.0.1:" + outer)
                .replace("127.0.0.1:8000", "127.0.0.1:" + port)
                .replace("127.0.0.1:9001", "127.0.0.1:9000");
        start(Balancer.NGINX, file -> file.replace("X-Client-Id \"\";", "X-Client-Id $http_x_client_id;") + auth);
        assertThat(Stream.of("ana", "ana", "ana", "ana", "ben")
                        .map(user -> Wire.get(outer, "/", "Authorization: " + user, "X-Client-Id: " + UUID.randomUUID())
                                .status()))
                .containsExactly(200, 200, 200, 429, 200);
    }
}
