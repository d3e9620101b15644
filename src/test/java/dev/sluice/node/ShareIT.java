package dev.sluice.node;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Child;
import dev.sluice.Node;
import dev.sluice.StartsServers;
import dev.sluice.Wire;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** A node that enforces a fixed share of each limit, without a shared store. */
class ShareIT extends StartsServers {
    private Node start(String rules) {
        return run(new Node(Node.rules("rules: [" + rules + "]"), "sluice.share=0.5", "sluice.decision-log=-"))
                .ready();
    }

    @Test
    void aBanHasItsWholeLimit() {
        Node node = start("""
                {name: closed, match: {api: closed}, limits: 0/s},
                {name: tenth, match: {client: ana}, limits: 10/1h, count-when: {refused-by: closed}},
                {name: growing, match: {client: ben}, limits: [1/15m, 3/day], count-when: {refused-by: closed}}""");

        for (int refusals = 0; refusals < 10; refusals++) {
            assertThat(node.data("ana")).isEqualTo(200);
            node.check("{'client': 'ana', 'api': 'closed'}");
        }
        assertThat(node.data("ana")).isEqualTo(429);

        node.check("{'client': 'ben', 'api': 'closed'}");
        assertThat(node.check("{'client': 'ben'}").getLong("retryAfterMs")).isBetween(1L, 900_000L);
    }

    @Test
    void limitsAndOverridesAreScaledOnceAndNearingThemIsAnnounced() {
        Node node = start("{name: a, limits: 20/h, notify-at: 80%, overrides: [{match: {client: ben}, limits: 8/h}]}");

        assertThat(IntStream.range(0, 20).filter(i -> node.data("ben") == 200)).hasSize(4);
        assertThat(node.check("{'client': 'ana', 'cost': 2}").getBoolean("allowed"))
                .isTrue();
        assertThat(node.remaining("{'client': 'ana'}")).isEqualTo(8);

        String permit = node.check("{'client': 'ana', 'settle': true}").getString("permit");
        Wire.post(node.port(), "/v1/settle", "{\"permit\": \"" + permit + "\", \"cost\": 6}");
        Child.eventually(() -> node.child().output().contains("\"near_limit\",\"rule\":\"a\",\"limit\":\"10/1h\""));
    }
}
