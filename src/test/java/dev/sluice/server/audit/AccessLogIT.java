package dev.sluice.server.audit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Child;
import dev.sluice.Node;
import dev.sluice.StartsServers;
import dev.sluice.Wire;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AccessLogIT extends StartsServers {
    private final int port = Child.freePort();

    @TempDir
    private Path folder;

    private Node start() throws IOException {
        java.net.ServerSocket silent = run(new java.net.ServerSocket(0, 9, InetAddress.getLoopbackAddress()));
        return run(new Node(
                        Node.rules(
                                "{headers: {client: {header: X-Name, from: anyone}}, rules: [{name: a, limits: 9/s}]}"),
                        "sluice.upstream=http://127.0.0.1:" + silent.getLocalPort(),
                        "sluice.proxy-port=" + port,
                        "quarkus.shutdown.delay=0",
                        "quarkus.shutdown.timeout=1s",
                        "sluice.access-log=" + folder.resolve("log")))
                .ready();
    }

    private JsonObject line(int index) throws IOException {
        Child.eventually(() -> Files.readAllLines(folder.resolve("log")).size() > index);
        return new JsonObject(Files.readAllLines(folder.resolve("log")).get(index));
    }

    @Test
    void longFieldsAreCut() throws IOException {
        start();
        run(new Wire(port))
                .send("M".repeat(2_000) + " /closed/" + "p".repeat(13_000) + " HTTP/1.1\r\nHost: " + "h".repeat(9_000)
                        + "\r\nX-Name: " + "n".repeat(9_000) + "\r\n\r\n")
                .read();

        JsonObject line = line(0);
        assertThat(Stream.of("client", "method", "host", "path").map(line::getString))
                .allSatisfy(text -> assertThat(text).hasSize(1_025).endsWith("…"));
    }

    @Test
    void onlyAClientThatHungUpIsLoggedAs499() throws IOException {
        Node node = start();
        String upload = Wire.request("POST", "/", "Transfer-Encoding: chunked", "Expect: 100-continue");
        List<Wire> clients =
                Stream.generate(() -> run(new Wire(port)).send(upload)).limit(3).toList();
        assertThat(clients).allMatch(client -> client.read().status() == 100);

        clients.get(0).close();
        assertThat(line(0).getMap()).containsEntry("status", 499).doesNotContainKey("cutOff");
        clients.get(1).send("not a chunk\r\n");
        assertThat(line(1).getMap()).containsEntry("status", 400).containsEntry("cutOff", "malformed");
        node.stop("TERM");
        assertThat(line(2).getMap()).containsEntry("status", 503).containsEntry("cutOff", "shutdown");
    }
}
