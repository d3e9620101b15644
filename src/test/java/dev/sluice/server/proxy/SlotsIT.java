package dev.sluice.server.proxy;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Child;
import dev.sluice.MemcachedProcess;
import dev.sluice.Node;
import dev.sluice.RedisServer;
import dev.sluice.StartsServers;
import dev.sluice.Wire;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The slots of a node that was killed. */
class SlotsIT extends StartsServers {
    @ParameterizedTest
    @ValueSource(strings = {"memory", "Redis", "Memcached"})
    void theProxysSlotsAreFreeAfterARestartAndAPermitsSlotStays(String store, @TempDir Path state) throws IOException {
        int port = Child.freePort();
        Backend backend = run(new Backend());
        String[] settings = {
            Node.rules("rules: [{name: open, per: global, algorithm: in-flight, limits: 9, timeout: 1h}]"),
            "sluice.upstream=" + backend.url(),
            "sluice.proxy-port=" + port,
            "sluice.state-dir=" + state,
            "sluice.store-timeout=20s",
            switch (store) {
                case "Redis" -> RedisServer.hosts(run(new RedisServer().start()));
                case "Memcached" ->
                    "sluice.memcached.hosts="
                            + run(new MemcachedProcess("-M").start()).host();
                default -> "sluice.weight=1";
            }
        };
        Node killed = run(new Node(settings)).ready();
        String permit = killed.check("{}").getString("permit");
        IntStream.range(0, 5).forEach(i -> run(new Wire(port)).send(Wire.request("GET", "/hold")));
        Child.eventually(() -> backend.working.get() == 5);
        assertThat(killed.remaining("{'cost': 1}")).isEqualTo(3);
        // A crash may lose the last two seconds, and a packaged program's clock cannot be moved.
        LockSupport.parkNanos(TimeUnit.SECONDS.toNanos(2));
        killed.stop("KILL");

        Node node = run(new Node(settings)).ready();

        Child.eventually(() -> node.remaining("{'cost': 1}") == 8);
        assertThat(Wire.post(node.port(), "/v1/settle", "{\"permit\": \"" + permit + "\"}")
                        .body())
                .contains("true");
        assertThat(node.remaining("{'cost': 1}")).isEqualTo(9);
    }
}
