package dev.sluice.server.proxy;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Child;
import dev.sluice.Node;
import dev.sluice.StartsServers;
import dev.sluice.Wire;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Each client gets the response to its own request, whatever else the backend sends. */
class ResponsesIT extends StartsServers {
    private final int port = Child.freePort();

    /** With one event loop, all clients share one pool of connections to the backend. */
    private void proxy(ScriptedBackend backend) {
        run(new Node(
                        Node.rules("rules: [{name: a, limits: 100000/s}]"),
                        "-XX:ActiveProcessorCount=1",
                        "sluice.upstream=http://127.0.0.1:" + backend.port(),
                        "sluice.proxy-port=" + port))
                .ready();
    }

    @Test
    void anInterimResponseIsNeverTakenForTheFinalOne() throws Exception {
        Semaphore begun = new Semaphore(0);
        Semaphore finish = new Semaphore(0);
        proxy(run(new ScriptedBackend((path, send) -> {
            if (path.startsWith("/ana")) {
                send.accept("HTTP/1.1 " + path.substring(5) + " Interim\r\n\r\n");
                begun.release();
                finish.acquire();
            }
            send.accept(ScriptedBackend.ok(path));
        })));
        for (int status : new int[] {100, 102, 103, 104, 150, 199}) {
            Wire ana = run(new Wire(port)).send(Wire.request("GET", "/ana/" + status));
            begun.acquire();
            Wire ben = run(new Wire(port)).send(Wire.request("GET", "/ben"));
            finish.release();
            assertThat(ben.read().body()).isEqualTo("/ben");
            assertThat(ana.readFinal().body()).isEqualTo("/ana/" + status);
        }
    }

    @Test
    void whatFollowsAResponseReachesNobody() throws IOException {
        String stray = ScriptedBackend.ok("stray");
        proxy(run(new ScriptedBackend((path, send) -> send.accept(
                switch (path) {
                    case "/twice" -> ScriptedBackend.ok(path) + stray;
                    case "/no-content" -> "HTTP/1.1 204 No Content\r\n\r\n" + stray;
                    default -> ScriptedBackend.ok(path);
                }))));
        List<String> paths = List.of("/twice", "/no-content", "/a", "/b");
        List<Wire> clients =
                Stream.generate(() -> run(new Wire(port))).limit(16).toList();
        for (int round = 0; round < 100; round++) {
            for (int i = 0; i < clients.size(); i++) {
                clients.get(i).send(Wire.request("GET", paths.get(i % 4)));
            }
            for (int i = 0; i < clients.size(); i++) {
                assertThat(clients.get(i).read().body()).isEqualTo(i % 4 == 1 ? "" : paths.get(i % 4));
            }
        }
    }
}
