package dev.sluice.server.proxy;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Certificate;
import dev.sluice.Child;
import dev.sluice.Node;
import dev.sluice.Programs;
import dev.sluice.StartsServers;
import dev.sluice.Wire;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What the proxy sends on, sends again, and charges. */
class ForwardingIT extends StartsServers {
    private static final String OPEN = "{name: a, limits: 1000/h}";
    private static final String ME = "{'ip': '127.0.0.1'}";

    private final int port = Child.freePort();

    private Node proxy(int backend, String rules, String... settings) {
        return run(new Node(Stream.concat(
                                Stream.of(
                                        Node.rules("rules: [" + rules + "]"),
                                        "sluice.upstream=http://127.0.0.1:" + backend,
                                        "sluice.proxy-port=" + port,
                                        "-XX:ActiveProcessorCount=1"),
                                Stream.of(settings))
                        .toArray(String[]::new)))
                .ready();
    }

    @Test
    void onlyAnIdempotentRequestOnAReusedConnectionIsSentAgain() throws IOException {
        List<String> seen = new CopyOnWriteArrayList<>();
        ScriptedBackend backend = run(new ScriptedBackend((path, send) -> {
            seen.add(path);
            if (path.startsWith("/close")) {
                throw new InterruptedException();
            }
            send.accept("HTTP/1.1 200 OK\r\nKeep-Alive: timeout=60\r\nContent-Length: 0\r\n\r\n");
        }));
        proxy(backend.port(), OPEN);
        Wire client = run(new Wire(port));

        Stream.of("GET /close-new", "GET /a", "GET /close-reused", "GET /b", "POST /close-post")
                .map(line -> line.split(" ", -1))
                .forEach(line -> assertThat(client.send(Wire.request(line[0], line[1]))
                                .read()
                                .status())
                        .isEqualTo(line[1].length() == 2 ? 200 : 502));

        assertThat(seen).containsExactly("/close-new", "/a", "/close-reused", "/close-reused", "/b", "/close-post");
    }

    @Test
    void aRequestThatNeverReachedABackendIsChargedNothing() {
        Node node = proxy(Child.freePort(), "{name: a, algorithm: fixed-window, limits: 2/month}");

        assertThat(IntStream.range(0, 5).mapToObj(i -> Wire.get(port, "/")))
                .allMatch(answer -> answer.status() == 502 && answer.headers().containsKey("date"));
        assertThat(node.remaining(ME)).isEqualTo(2);
        assertThat(Wire.get(port, "/").headers().get("ratelimit")).contains(";a=2;");
        assertThat(node.child().output()).contains("The backend at 127.0.0.1:");
    }

    @Test
    void aClientThatHangsUpBeforeTheTrailerPaysAndAnEstimateStaysIfNothingIsReported() throws IOException {
        Semaphore finish = new Semaphore(0);
        ScriptedBackend backend = run(new ScriptedBackend((path, send) -> {
            send.accept(
                    path.equals("/")
                            ? ScriptedBackend.ok("")
                            : "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n");
            if (!path.equals("/")) {
                finish.acquire();
                send.accept("1\r\na\r\n0\r\nX-Sluice-Cost: 300\r\n\r\n");
            }
        }));
        Node node = proxy(backend.port(), "{name: a, cost: reported, estimate: 20, limits: 1000/h}");
        Wire.get(port, "/");
        assertThat(node.remaining(ME)).isEqualTo(980);

        try (Wire wire = new Wire(port)) {
            wire.send(Wire.request("GET", "/stream")).read();
            assertThat(wire.halfClose().awaitClose()).isTrue();
        }
        finish.release();

        Child.eventually(() -> node.remaining(ME) == 680);
    }

    @Test
    void headersAreCheckedRemovedAndSet() throws IOException {
        Backend backend = run(new Backend());
        Node node = run(new Node(
                        Map.of("SLUICE_UPSTREAM_HEADERS_X_API_KEY", "k-secret"),
                        Node.rules("rules: [{name: a, limits: 1/h}]"),
                        "sluice.upstream=" + backend.url(),
                        "sluice.proxy-port=" + port,
                        "sluice.upstream-headers.Authorization=Bearer s,ecret"))
                .ready();

        assertThat(run(new Wire(port)).send(Wire.request("TRACE", "/")).read().status())
                .isEqualTo(405);
        assertThat(Wire.get(port, "/", "Host: other").status()).isEqualTo(400);
        assertThat(run(new Wire(port)).send("GET / HTTP/1.1\r\n\r\n").read().status())
                .isEqualTo(400);
        assertThat(Wire.get(
                                port,
                                "/",
                                "X.Client.Id: forged",
                                "X~Forwarded~For: forged",
                                "Authorization: forged",
                                "Connection: Upgrade",
                                "Upgrade: h2c")
                        .body())
                .contains("Authorization=[Bearer s,ecret]", "X-api-key=[k-secret]")
                .doesNotContain("forged", "h2c");
        assertThat(run(new Wire(port))
                        .send(Wire.request("POST", "/", "Content-Length: 1000000000", "Expect: 100-continue"))
                        .read()
                        .status())
                .isEqualTo(429);
        assertThat(node.child().output()).doesNotContain("ecret");
    }

    @ParameterizedTest
    @CsvSource({"0, 5", "5000, 1000"})
    void ofTheLegacyHeadersTheSetWithLessLeftWins(int backendsLeft, String limit) throws IOException {
        ScriptedBackend backend = run(new ScriptedBackend((path, send) -> send.accept(
                "HTTP/1.1 204 OK\r\nX-RateLimit-Limit: 5\r\nX-RateLimit-Remaining: " + backendsLeft + "\r\n\r\n")));
        proxy(backend.port(), OPEN, "sluice.headers=legacy");

        assertThat(Wire.get(port, "/").headers()).containsEntry("x-ratelimit-limit", limit);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aTunnelPassesAHalfCloseOnAndLosesNoByte(boolean upgraded) throws IOException {
        ServerSocket backend = run(new ServerSocket(0, 8, InetAddress.getLoopbackAddress()));
        int tcpPort = Child.freePort();
        proxy(
                backend.getLocalPort(),
                OPEN,
                "sluice.tcp.t.port=" + tcpPort,
                "sluice.tcp.t.upstream=127.0.0.1:" + backend.getLocalPort());
        Wire client = run(new Wire(upgraded ? port : tcpPort))
                .send(upgraded ? Wire.request("GET", "/", "Connection: Upgrade", "Upgrade: own/1") + "x" : "x");
        Socket server = run(backend.accept());
        if (upgraded) {
            assertThat(new BufferedReader(new InputStreamReader(server.getInputStream(), ISO_8859_1))
                            .lines()
                            .takeWhile(line -> !line.isEmpty()))
                    .anyMatch("upgrade: own/1"::equalsIgnoreCase);
            server.getOutputStream()
                    .write("HTTP/1.1 101 OK\r\nConnection: Upgrade\r\nUpgrade: own/1\r\n\r\n".getBytes(ISO_8859_1));
            assertThat(client.read().headers()).containsEntry("upgrade", "own/1");
        }
        CompletableFuture<Wire> sent = CompletableFuture.supplyAsync(
                () -> client.send("x".repeat(8_000_000)).halfClose());

        int received = 0;
        int reads = 0;
        for (int count; (count = server.getInputStream().readNBytes(4_096).length) > 0; reads++) {
            received += count;
            server.getOutputStream().write('k');
        }
        server.close();

        assertThat(received).isEqualTo(8_000_001);
        assertThat(sent.join().bytes(reads)).containsOnly('k');
        assertThat(client.awaitClose()).isTrue();
    }

    @Test
    void aRenewedCertificateIsServedAndABadPairIsNot(@TempDir Path folder) throws IOException {
        Certificate served = Certificate.forLocalhost(Files.createDirectory(folder.resolve("served")));
        Certificate renewed = Certificate.forLocalhost(Files.createDirectory(folder.resolve("renewed")));
        String old = Files.copy(Path.of(served.certificate()), folder.resolve("old.pem"))
                .toString();
        Node node = proxy(
                Child.freePort(),
                OPEN,
                "sluice.proxy-certificate=" + served.certificate(),
                "sluice.proxy-key=" + served.key());

        Files.copy(Path.of(renewed.certificate()), Path.of(served.certificate()), StandardCopyOption.REPLACE_EXISTING);
        Child.eventually(() -> node.child().output().contains("Keeping the proxy's old certificate"));
        assertThat(trusts(old)).isTrue();

        Files.copy(Path.of(renewed.key()), Path.of(served.key()), StandardCopyOption.REPLACE_EXISTING);
        Child.eventually(() -> trusts(renewed.certificate()));
    }

    private boolean trusts(String certificate) {
        try (Child curl = new Child(
                Programs.require("curl", "curl"),
                "-s",
                "--cacert",
                certificate,
                "--resolve",
                "localhost:" + port + ":127.0.0.1",
                "https://localhost:" + port)) {
            return curl.exitCode() == 0;
        }
    }

    @Test
    void replayOfTheAccessLogGivesTheSameRefusals(@TempDir Path folder) throws IOException {
        Backend backend = run(new Backend());
        Path log = folder.resolve("access.log");
        String rules = Node.rules("""
            rules:
              - {name: calls, limits: 13/h}
              - {name: tokens, match: {path: /cost}, cost: reported, limits: 1000/h}
              - {name: guesses, match: {path: [/wrong, /right]}, limits: 3/h, count-when: {status: 401}}
              - {name: slots, match: {path: /hold}, algorithm: in-flight, limits: 1}
            """);
        Node node = run(new Node(
                        rules,
                        "sluice.upstream=" + backend.url(),
                        "sluice.proxy-port=" + port,
                        "sluice.access-log=" + log,
                        "quarkus.shutdown.delay=0"))
                .ready();
        Wire held = run(new Wire(port)).send(Wire.request("GET", "/hold"));
        Child.eventually(() -> backend.working.get() == 1);
        List<Boolean> allowed = new ArrayList<>(List.of(true));
        for (int round = 0; round < 5; round++) {
            Stream.of("/cost", "/right", "/wrong", "/hold", "/other?key=secret")
                    .forEach(path -> allowed.add(Wire.get(port, path).status() != 429));
        }
        backend.go.release();
        held.read();
        node.stop("TERM");

        List<String> command = Node.program(List.of());
        command.addAll(List.of("replay", "--rules", rules.split("=", 2)[1], "--decisions", log.toString()));
        try (Child replay = new Child(command.toArray(String[]::new))) {
            assertThat(replay.exitCode()).isZero();
            assertThat(replay.output()
                            .lines()
                            .map(line -> line.contains("\"allowed\":true"))
                            .toList())
                    .isEqualTo(allowed);
        }
        assertThat(Files.readString(log))
                .contains(
                        "\"refusedBy\":\"calls\"",
                        "\"refusedBy\":\"tokens\"",
                        "\"refusedBy\":\"guesses\"",
                        "\"refusedBy\":\"slots\"",
                        "\"cost\":600")
                .doesNotContain("secret");
    }

    @Test
    void aClientThatSendsNothingStillHearsAServerThatSpeaksFirst() throws IOException {
        ServerSocket backend = run(new ServerSocket(0, 8, InetAddress.getLoopbackAddress()));
        int tcpPort = Child.freePort();
        proxy(
                Child.freePort(),
                OPEN,
                "sluice.tcp.t.port=" + tcpPort,
                "sluice.tcp.t.upstream=localhost:" + backend.getLocalPort());
        Wire client = run(new Wire(tcpPort)).halfClose();

        run(backend.accept()).getOutputStream().write('k');

        assertThat(client.bytes(1)).containsOnly('k');
    }
}
