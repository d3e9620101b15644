package dev.sluice.rules.override;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Admin;
import dev.sluice.Child;
import dev.sluice.Node;
import dev.sluice.RedisServer;
import dev.sluice.Wire;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class OverridesIT {
    private static final String RULES = Node.rules("rules: [{name: plan, limits: 1000/hour}]");

    @TempDir
    Path folder;

    private final List<Node> nodes = new ArrayList<>();

    private void restartAll(RedisServer redis) {
        stopAll();
        for (int i = 0; i < 3; i++) {
            nodes.add(new Node(
                    RULES, Admin.TOKEN, RedisServer.hosts(redis), "sluice.state-dir=" + folder.resolve("node" + i)));
        }
        nodes.forEach(Node::ready);
    }

    @AfterEach
    void stopAll() {
        nodes.forEach(Node::close);
        nodes.clear();
    }

    private String block(int node, String client, String more) {
        Wire.Answer answer = new Admin(nodes.get(node))
                .override("{'rule': 'plan', 'match': {'client': '" + client + "'}, 'limits': '0/s'" + more + "}");
        assertThat(answer.status()).as(answer.body()).isEqualTo(201);
        return new JsonObject(answer.body()).getString("id");
    }

    private void awaitEverywhere(String client, int status) {
        Child.eventually(() -> nodes.stream().allMatch(node -> node.data(client) == status));
    }

    @Test
    void anOverrideReachesEveryNodeAndOutlastsRestartsAndAnOutage() {
        try (RedisServer redis = new RedisServer().start()) {
            restartAll(redis);
            nodes.forEach(Node::sharing);
            String id = block(0, "mallory", ", 'note': 'abuse'");
            String ended = block(1, "eve", "");
            awaitEverywhere("mallory", 429);
            awaitEverywhere("eve", 429);
            block(2, "trudy", ", 'for': '8s'");
            awaitEverywhere("trudy", 429);
            assertThat(new Admin(nodes.get(2)).delete("overrides/" + ended)).isEqualTo(204);
            awaitEverywhere("eve", 200);
            awaitEverywhere("trudy", 200);
            assertThat(new Admin(nodes.get(0))
                            .override("{'rule': 'plan', 'match': {}, 'limits': 'lots'}")
                            .status())
                    .isEqualTo(400);
            Child.eventually(() -> nodes.get(1).child().output().contains("has expired"));
            assertThat(nodes.get(1).child().output())
                    .contains("The override " + id + " of the rule \"plan\" is in force", "was ended")
                    .doesNotContain("mallory");

            redis.close();
            restartAll(redis);
            assertThat(nodes).allMatch(node -> node.data("mallory") == 429 && node.data("eve") == 200);
            assertThat(new Admin(nodes.get(0)).delete("overrides/" + id)).isEqualTo(503);

            // Redis comes back empty, and a node without a copy must still find the override there.
            redis.start();
            Child.eventually(() -> redis.text("GET", "sluice:1:overrides").contains(id));
            try (Node fresh = new Node(RULES, Admin.TOKEN, RedisServer.hosts(redis)).sharing()) {
                awaitEverywhere("mallory", 429);
                Child.eventually(() -> fresh.data("mallory") == 429);
                JsonArray listed = new Admin(fresh).get("overrides").getJsonArray("overrides");
                assertThat(listed).hasSize(1);
                assertThat(listed.getJsonObject(0).getString("note")).isEqualTo("abuse");
                assertThat(new Admin(fresh).delete("overrides/" + id)).isEqualTo(204);
                assertThat(new Admin(fresh).delete("overrides/" + id)).isEqualTo(404);
            }
            awaitEverywhere("mallory", 200);
        }
    }
}
