package dev.sluice.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import dev.sluice.Child;
import dev.sluice.Node;
import dev.sluice.Programs;
import dev.sluice.Wire;
import dev.sluice.util.Words;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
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

    private void start(Balancer which, UnaryOperator<String> edit) throws IOException {
        String program = Programs.require(Words.of(which), Words.of(which));
        sluice = new Node(Node.rules(RULES));
        backend = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        backend.createContext("/", exchange -> {
            backendSaw.add(exchange.getRequestMethod() + " " + exchange.getRequestURI() + " "
                    + exchange.getRequestBody().readAllBytes().length);
            exchange.sendResponseHeaders(exchange.getRequestURI().getPath().equals("/forbidden") ? 403 : 200, 7);
            exchange.getResponseBody().write("backend".getBytes(UTF_8));
            exchange.close();
        });
        backend.start();
        String shipped = edit.apply(Files.readString(
                        Path.of("src/main/gateways", which == Balancer.NGINX ? "nginx.conf" : "Caddyfile")))
                .replace("127.0.0.1:8080", "127.0.0.1:" + sluice.port())
                .replace("127.0.0.1:9000", "127.0.0.1:" + backend.getAddress().getPort());
        balancer = (which == Balancer.NGINX ? nginx(program, shipped) : caddy(program, shipped)).awaitPort(port);
        sluice.ready();
    }

    private Child nginx(String program, String site) throws IOException {
        String temporary = Stream.of("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
                .map(kind -> kind + "_temp_path " + folder + ";")
                .collect(Collectors.joining());
        Path conf = Files.writeString(
                folder.resolve("nginx.conf"),
                "daemon off; master_process off; pid " + folder + "/pid; events {} http { access_log off; " + temporary
                        + "\n" + site.replace("listen 8000;", "listen 127.0.0.1:" + port + ";" + NGINX_LOCATIONS)
                        + "}");
        return new Child(program, "-e", "stderr", "-c", conf.toString());
    }

    private Child caddy(String program, String site) throws IOException {
        Path conf =
                Files.writeString(folder.resolve("Caddyfile"), "{\n admin off\n default_bind 127.0.0.1\n}\n" + site);
        ProcessBuilder caddy = new ProcessBuilder(program, "run", "--config", conf.toString());
        caddy.environment()
                .putAll(Map.of(
                        "SITE", ":" + port, "XDG_CONFIG_HOME", folder.toString(), "XDG_DATA_HOME", folder.toString()));
        return new Child(caddy);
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
    void sluiceDownIs503ButTheBackendDownIs502(Balancer which) throws IOException {
        start(which, UnaryOperator.identity());
        backend.stop(0);
        assertThat(Wire.get(port, "/").status()).isEqualTo(502);
        sluice.child().signal("KILL");
        sluice.child().exitCode();
        Wire.Answer answer = Wire.get(port, "/");
        assertThat(answer.status() + answer.body()).isEqualTo("503{\"error\":\"The rate limiter is unavailable\"}");
    }

    @ParameterizedTest
    @EnumSource
    void theMarkedPlacePassesOnAnIdentity(Balancer which) throws IOException {
        start(
                which,
                file -> file.replace("X-Client-Id \"\";", "X-Client-Id $request_uri;")
                        .replace("header_up -X-Client-Id", "header_up X-Client-Id {http.request.orig_uri.query}"));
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
}
