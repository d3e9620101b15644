package dev.sluice.engine.hold;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Child;
import dev.sluice.MemcachedProcess;
import dev.sluice.Node;
import dev.sluice.RedisServer;
import dev.sluice.StartsServers;
import dev.sluice.Wire;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A call that outlasts its window is still paid for. */
class LateCostsIT extends StartsServers {
    @ParameterizedTest
    @ValueSource(strings = {"memory", "Redis", "Memcached"})
    void aCostThatComesAfterItsWindowCountsFromThen(String store) {
        Node node = run(new Node(
                        Node.rules("rules: [{name: tokens, cost: tokens, limits: 40000/3s}]"),
                        "sluice.store-timeout=20s",
                        switch (store) {
                            case "Redis" -> RedisServer.hosts(run(new RedisServer().start()));
                            case "Memcached" ->
                                "sluice.memcached.hosts="
                                        + run(new MemcachedProcess("-M").start())
                                                .host();
                            default -> "sluice.weight=1";
                        }))
                .ready();
        String permit = node.check("{'client': 'ana'}").getString("permit");
        Child.eventually(() -> node.remaining("{'client': 'ana'}") == 40_000);

        assertThat(Wire.post(node.port(), "/v1/settle", "{\"permit\": \"" + permit + "\", \"cost\": 31000}")
                        .body())
                .contains("true");
        assertThat(node.remaining("{'client': 'ana'}")).isEqualTo(10_000);
    }
}
