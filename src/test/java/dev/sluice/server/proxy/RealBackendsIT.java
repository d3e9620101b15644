package dev.sluice.server.proxy;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Child;
import dev.sluice.Load;
import dev.sluice.Node;
import dev.sluice.Programs;
import dev.sluice.StartsServers;
import dev.sluice.Wire;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The proxy in front of servers that we did not write. {@link HostIT} has Django. */
class RealBackendsIT extends StartsServers {
    private final int port = Child.freePort();

    @TempDir
    private Path folder;

    private Node proxy(int... backends) {
        return run(new Node(
                        Node.rules("rules: [{name: a, limits: 1000000/s}]"),
                        "sluice.proxy-port=" + port,
                        "sluice.upstream="
                                + IntStream.of(backends)
                                        .mapToObj(backend -> "http://127.0.0.1:" + backend)
                                        .collect(Collectors.joining(","))))
                .ready();
    }

    private Child nginx(int own) throws IOException {
        Path config = Files.writeString(folder.resolve(own + ".conf"), """
            daemon off; pid %1$s/%2$d.pid; error_log stderr crit; events {}
            http { access_log off; client_body_temp_path %1$s; proxy_temp_path %1$s; fastcgi_temp_path %1$s; uwsgi_temp_path %1$s; scgi_temp_path %1$s;
              server { listen 127.0.0.1:%2$d; location / { return 200 %2$d; } } }
            """.formatted(folder, own));
        return run(new Child(Programs.require("nginx", "nginx"), "-e", "stderr", "-c", config.toString()))
                .awaitPort(own);
    }

    private Load busy() {
        Load load = run(new Load());
        IntStream.range(0, 8).forEach(client -> load.on(port, 1_000_000, 1, i -> "c" + client));
        return load;
    }

    private static void awaitProgress(Load load) {
        long before = load.count(200);
        Child.eventually(() -> load.count(200) > before + 300);
    }

    @Test
    void reloadingAndRestartingTwoNginxInTurnFailsNoGet() throws IOException {
        int[] ports = {Child.freePort(), Child.freePort()};
        Child[] servers = {nginx(ports[0]), nginx(ports[1])};
        Node node = proxy(ports);
        Load load = busy();

        for (int turn = 0; turn < 10; turn++) {
            awaitProgress(load);
            servers[turn % 2].signal("HUP");
        }
        for (int turn = 0; turn < 4; turn++) {
            int own = ports[turn % 2];
            awaitProgress(load);
            servers[turn % 2].signal("QUIT");
            assertThat(servers[turn % 2].exitCode()).isZero();
            awaitProgress(load);
            servers[turn % 2] = nginx(own);
            Child.eventually(() -> Wire.get(port, "/").body().equals("" + own));
        }

        assertThat(load.stop()).containsOnlyKeys(200);
        assertThat(node.metric("sluice_upstream_responses_total{class=\"2xx\"")).isGreaterThan(5_000);
        assertThat(node.metric("sluice_upstream_latency_seconds_count")).isGreaterThan(5_000);
    }

    @Test
    void nginxsEarlyRefusalOfAnUploadReachesTheClient() throws IOException {
        int backend = Child.freePort();
        nginx(backend);
        proxy(backend);
        String body = "x".repeat(5_000_000);

        assertThat(IntStream.range(0, 20).map(i -> Wire.post(port, "/", body).status()))
                .containsOnly(413);
    }

    /** With HTTP/2 on offer, Apache answers {@code Connection: Upgrade, close}. */
    @Test
    void apacheWithoutKeepAliveAnswersEveryPost() throws IOException {
        int backend = Child.freePort();
        Path config = Files.writeString(folder.resolve("apache.conf"), """
            ServerName localhost
            Listen 127.0.0.1:%d
            PidFile %s/apache.pid
            ErrorLog /dev/null
            LoadModule mpm_event_module /usr/lib/apache2/modules/mod_mpm_event.so
            LoadModule authz_core_module /usr/lib/apache2/modules/mod_authz_core.so
            LoadModule http2_module /usr/lib/apache2/modules/mod_http2.so
            User nobody
            Group nogroup
            Protocols h2c http/1.1
            KeepAlive Off
            DocumentRoot %2$s
            """.formatted(backend, folder));
        Files.setPosixFilePermissions(folder, PosixFilePermissions.fromString("rwxr-xr-x"));
        run(new Child(
                        Programs.require("apache2", "apache2-bin"),
                        "-X",
                        "-d",
                        folder.toString(),
                        "-f",
                        config.toString()))
                .awaitPort(backend);
        proxy(backend);

        assertThat(Wire.post(backend, "/apache.conf", "a").headers()).containsEntry("connection", "Upgrade, close");
        assertThat(IntStream.range(0, 100)
                        .map(i -> Wire.post(port, "/apache.conf", "a").status()))
                .containsOnly(200);
    }

    @Test
    void expressSeesTheClientAndKeepsItsHintsTrailersAndLimits() {
        int backend = Child.freePort();
        run(Programs.nodeScript("express-backend.mjs", "" + backend)).awaitPort(backend);
        proxy(backend);

        try (Wire wire = new Wire(port, Programs.otherLoopback(2))) {
            wire.send(Wire.request("POST", "/", "Transfer-Encoding: chunked", "Expect: 100-continue"));
            assertThat(wire.read().status()).isEqualTo(100);
            assertThat(wire.send("2\r\nhi\r\n0\r\nX-Sum: 7\r\n\r\n").read().headers())
                    .containsEntry("link", "</a.css>; rel=preload");
            Wire.Answer answer = wire.read();
            assertThat(answer.body()).isEqualTo("hi 7 from 127.0.0.2 for localhost");
            assertThat(answer.headers().get("ratelimit")).startsWith("\"own\";r=0, \"a\";");
        }
    }
}
