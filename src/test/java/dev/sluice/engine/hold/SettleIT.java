package dev.sluice.engine.hold;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Child;
import dev.sluice.Node;
import dev.sluice.RedisServer;
import dev.sluice.Wire;
import io.vertx.core.json.JsonObject;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class SettleIT {
    private static final String RULES = """
            rules:
              - {name: slots, algorithm: in-flight, limits: 2}
              - {name: tokens, cost: reported, algorithm: fixed-window, limits: 1000/month, status: 402, message: Spent}
            """;

    private static Wire.Answer settle(Node node, String permit, String more) {
        return Wire.post(node.port(), "/v1/settle", "{\"permit\": \"" + permit + "\"" + more + "}");
    }

    private static Node node(RedisServer redis) {
        return new Node(Node.rules(RULES), RedisServer.hosts(redis), "sluice.store-timeout=10s");
    }

    @Test
    void anyNodeSettlesAPermitOnce() {
        try (RedisServer redis = new RedisServer().start();
                Node one = node(redis);
                Node other = node(redis)) {
            one.ready();
            other.ready();
            // The month must not end during the test.
            Child.eventually(() -> LocalTime.now(ZoneOffset.UTC).isBefore(LocalTime.of(23, 59, 30)));
            String first = one.check("{'client': 'a'}").getString("permit");
            String second = one.check("{'client': 'a', 'cost': 5}").getString("permit");
            assertThat(one.check("{'client': 'a'}").getString("refusedBy")).isEqualTo("slots");

            assertThat(settle(other, first, ", \"cost\": -1").status()).isEqualTo(400);
            assertThat(settle(other, first, ", \"cost\": 700").body()).isEqualTo("{\"settled\":true}");
            assertThat(settle(one, first, ", \"cost\": 700").body()).isEqualTo("{\"settled\":false}");
            assertThat(settle(one, first + "A", "").body()).isEqualTo("{\"settled\":false}");
            assertThat(one.check("{'client': 'a', 'waitMs': 1000}").getBoolean("allowed"))
                    .isTrue();
            assertThat(settle(other, second, ", \"cost\": 700, \"status\": 200").body())
                    .contains("true");

            JsonObject refusal = other.check("{'client': 'a'}");
            assertThat(refusal.getMap())
                    .containsEntry("status", 402)
                    .containsEntry("message", "Spent")
                    .doesNotContainKey("permit");
            JsonObject tokens = refusal.getJsonArray("limits").getJsonObject(1);
            assertThat(tokens.getLong("used")).isEqualTo(1_401);
            assertThat(tokens.getString("periodEnd")).endsWith("-01T00:00:00Z");
        }
    }

    @Test
    void inAnOutageANodeSettlesItsOwnNewPermitsAndPutsOffOlderOnes() {
        try (RedisServer redis = new RedisServer().start();
                Node node = new Node(Node.rules(RULES), RedisServer.hosts(redis)).sharing()) {
            String before = node.check("{'client': 'a'}").getString("permit");
            redis.close();
            String during = node.check("{'client': 'a'}").getString("permit");
            assertThat(node.check("{'client': 'a'}").getString("refusedBy")).isEqualTo("slots");
            assertThat(settle(node, before, "").status()).isEqualTo(503);
            assertThat(settle(node, during, "").body()).contains("true");
            assertThat(settle(node, during, "").body()).contains("false");
            assertThat(node.check("{'client': 'a'}").getBoolean("allowed")).isTrue();
        }
    }

    @Test
    void aGuardedResourceSettlesByItsResponse() {
        String rules =
                "rules: [{name: a, algorithm: in-flight, limits: 1}, {name: b, limits: 1/h, count-when: {status: 401}}]";
        // A slot is released just after its response is sent, so a request on another connection could come too early.
        try (Node node = new Node(Node.rules(rules)).ready();
                Wire wire = new Wire(node.port())) {
            String request = Wire.request("GET", "/data", "X-Client-Id: a");
            assertThat(IntStream.range(0, 5).map(i -> wire.send(request).read().status()))
                    .containsOnly(200);
            assertThat(node.get("/data").headers().get("ratelimit-policy"))
                    .contains("\"a\";q=1;qu=\"concurrent-requests\"");
        }
    }

    @Test
    void permitsThatNobodySettlesLeaveRoomForOtherRules() {
        String rules =
                "rules: [{name: a, match: {api: a}, per: global, cost: reported, limits: 1000/s}, {name: b, match: {api: b}, limits: 1/s}]";
        try (Node node = new Node(Node.rules(rules), "sluice.max-memory=1M").ready();
                Wire wire = new Wire(node.port())) {
            String body = "{\"api\": \"a\"}";
            String check = Wire.request("POST", "/v1/check", "Content-Length: " + body.length()) + body;
            IntStream.range(0, 8_000).forEach(i -> wire.send(check).read());

            assertThat(Wire.post(node.port(), "/v1/check", "{\"api\": \"b\", \"client\": \"ana\"}")
                            .status())
                    .isEqualTo(200);
        }
    }
}
