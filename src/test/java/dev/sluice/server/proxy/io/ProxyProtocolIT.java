package dev.sluice.server.proxy.io;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import dev.sluice.Certificate;
import dev.sluice.Child;
import dev.sluice.Node;
import dev.sluice.Programs;
import dev.sluice.StartsServers;
import dev.sluice.Wire;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Sluice behind a real HAProxy in TCP mode. */
class ProxyProtocolIT extends StartsServers {
    private static final String BALANCER = "127.0.0.9";

    @TempDir
    Path folder;

    private final int port = Child.freePort();
    private final int tcpPort = Child.freePort();
    private final int front = Child.freePort();
    private final int tcpFront = Child.freePort();

    /** The backend answers with the X-Forwarded-For that it got. */
    private Node start(String... more) throws IOException {
        HttpServer backend = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 64);
        backend.createContext("/", exchange -> {
            byte[] seen = String.valueOf(exchange.getRequestHeaders().getFirst("X-Forwarded-For"))
                    .getBytes(UTF_8);
            exchange.sendResponseHeaders(200, seen.length);
            exchange.getResponseBody().write(seen);
            exchange.close();
        });
        backend.start();
        run((AutoCloseable) () -> backend.stop(0));
        String upstream = "127.0.0.1:" + backend.getAddress().getPort();
        return run(new Node(Stream.concat(
                                Stream.of(
                                        Node.rules("rules: [{name: each, per: [ip, listener], limits: 2/hour}]"),
                                        "sluice.proxy-protocol-from=" + Programs.otherLoopback(9),
                                        "sluice.upstream=http://" + upstream,
                                        "sluice.proxy-port=" + port,
                                        "sluice.tcp.raw.port=" + tcpPort,
                                        "sluice.tcp.raw.upstream=" + upstream),
                                Stream.of(more))
                        .toArray(String[]::new)))
                .ready();
    }

    private void startHaproxy(String version) throws IOException {
        String listener = "listen l%d\n bind 127.0.0.1:%1$d\n server sluice 127.0.0.1:%d source " + BALANCER + " "
                + version + "\n";
        Path conf = Files.writeString(
                folder.resolve("haproxy.cfg"),
                "defaults\n mode tcp\n timeout connect 9s\n timeout client 30s\n timeout server 30s\n"
                        + listener.formatted(tcpFront, tcpPort) + listener.formatted(front, port));
        run(new Child(Programs.require("haproxy", "haproxy"), "-f", conf.toString()))
                .awaitPort(front);
    }

    /** Returns the body and the status, which is 000 for a connection that was closed. */
    private static String curl(String from, String url, String... options) {
        List<String> command = new ArrayList<>(List.of(
                Programs.require("curl", "curl"),
                "-sk",
                "--noproxy",
                "*",
                "--interface",
                from,
                "-H",
                "X-Forwarded-For: 192.0.2.1",
                "-w",
                " %{http_code}",
                url));
        command.addAll(List.of(options));
        try (Child curl = new Child(command.toArray(String[]::new))) {
            curl.exitCode();
            return curl.output().strip();
        }
    }

    @ParameterizedTest
    @CsvSource({
        "send-proxy, http",
        "send-proxy, https",
        "send-proxy-v2, http",
        "send-proxy-v2 proxy-v2-options crc32c, https"
    })
    void clientsAreCountedByTheirOwnAddresses(String version, String scheme) throws IOException {
        Certificate files = Certificate.forLocalhost(folder);
        Node node = scheme.equals("https")
                ? start("sluice.proxy-certificate=" + files.certificate(), "sluice.proxy-key=" + files.key())
                : start();
        startHaproxy(version);
        String url = scheme + "://127.0.0.1:" + front;
        String raw = "http://127.0.0.1:" + tcpFront;
        for (String client : List.of("127.0.0.2", "127.0.0.3")) {
            assertThat(curl(client, url, "--http1.1")).isEqualTo(client + " 200");
            assertThat(curl(client, url, "--http2-prior-knowledge")).isEqualTo(client + " 200");
            assertThat(curl(client, url)).endsWith("429");
            assertThat(List.of(curl(client, raw), curl(client, raw), curl(client, raw)))
                    .containsExactly("192.0.2.1 200", "192.0.2.1 200", "000");
        }
        assertThat(curl("127.0.0.4", raw, "--haproxy-protocol"))
                .as("a second header, of the client's own")
                .isEqualTo("000");
        assertThat(node.child().output()).doesNotContain("ERROR");
    }

    @Test
    void theCapOnConnectionsTakesFromTheClientThatHasTheMost() throws IOException {
        Node node = start(Node.heap(32));
        int capacity = (int) node.metric("sluice_connections_capacity");
        Programs.requireOpenFiles(3 * capacity);
        Wire quiet = run(new Wire(port, BALANCER)).send(header("192.0.2.1"));
        for (int i = 0; i < capacity + 10; i++) {
            run(new Wire(port, BALANCER)).send(header("192.0.2.2"));
        }
        Child.eventually(() -> node.metric("sluice_connections_dropped_total") > 0);
        assertThat(quiet.send(Wire.request("GET", "/")).read().body()).isEqualTo("192.0.2.1");
    }

    private static String header(String source) {
        return "PROXY TCP4 " + source + " 127.0.0.1 1234 80\r\n";
    }

    @Test
    void aHeaderThatIsMalformedSlowOrFromAStrangerClosesOnlyItsOwnConnection() throws IOException {
        Node node = start();
        String get = Wire.request("GET", "/");
        String binary = "\r\n\r\n\0\r\nQUIT\n";
        Wire slow = run(new Wire(port, BALANCER)).send("PROXY TCP4 192.0.2.1");
        for (int listener : List.of(port, tcpPort)) {
            for (String flawed : List.of(
                    "",
                    header("nonsense"),
                    header("::1"),
                    "PROXY " + "x".repeat(200),
                    binary + "\41\21\377\377" + "x".repeat(9),
                    binary + "\61\21\0\0")) {
                assertThat(run(new Wire(listener, BALANCER)).send(flawed + get).awaitClose())
                        .as(flawed)
                        .isTrue();
            }
            for (String forged : List.of(header("192.0.2.1"), binary + "\40\0\0\0")) {
                assertThat(run(new Wire(listener, "127.0.0.2"))
                                .send(forged + get)
                                .awaitClose())
                        .isTrue();
            }
        }
        assertThat(run(new Wire(port, BALANCER))
                        .send("PROXY TCP6 2001:db8::7 ::1 1 2\r\n" + get)
                        .read()
                        .body())
                .isEqualTo("2001:db8::7");
        assertThat(run(new Wire(port, BALANCER))
                        .send(binary + "\40\0\0\0" + get)
                        .read()
                        .body())
                .as("a health check")
                .isEqualTo(BALANCER);
        assertThat(run(new Wire(port, "127.0.0.3")).send(get).read().body()).isEqualTo("127.0.0.3");
        assertThat(slow.awaitClose()).isTrue();
        assertThat(node.child().output())
                .contains("is in sluice.proxy-protocol-from", "not in sluice.proxy-protocol-from")
                .doesNotContain("ERROR");
    }
}
