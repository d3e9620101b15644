package dev.sluice.server.app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.hamcrest.Matchers.equalTo;

import dev.sluice.Child;
import dev.sluice.Node;
import dev.sluice.Programs;
import dev.sluice.RedisServer;
import dev.sluice.Wire;
import dev.sluice.support.time.Micros;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class QueueIT {
    private final List<Wire> wires = new ArrayList<>();

    @AfterEach
    void hangUp() {
        wires.forEach(Wire::close);
    }

    private void open(Node node, int requests) {
        Programs.requireOpenFiles(requests + 1_000);
        IntStream.range(0, requests)
                .forEach(
                        i -> wires.add(new Wire(node.port()).send(Wire.request("GET", "/data", "X-Client-Id: c" + i))));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    @Tag("long")
    void aSpikeOfAThousandIsAllAnsweredWithNoWindowOverTheLimit(boolean onRedis) {
        String rules = Node.rules("rules: [{name: all, per: global, limits: 100/s, queue: {wait: 30s, size: 1000}}]");
        try (RedisServer redis = onRedis ? new RedisServer().start() : null;
                Node node = new Node(
                                rules,
                                "sluice.store-timeout=20s",
                                onRedis ? RedisServer.hosts(redis) : "sluice.weight=1")
                        .ready()) {
            long began = System.nanoTime() / 1_000;
            open(node, 1_000);
            // The n-th answer cannot come before n / 100 windows have passed, in whatever order they are read.
            for (int answered = 0; answered < wires.size(); answered++) {
                assertThat(wires.get(answered).read().status()).isEqualTo(200);
                assertThat((System.nanoTime() / 1_000 - began) / Micros.SECOND).isGreaterThanOrEqualTo(answered / 100);
            }
        }
    }

    @Test
    void tenThousandWaitersFitIn256MegabytesAndDrainingAnswersThem() {
        String rules =
                Node.rules("rules: [{name: all, per: global, limits: 20000/30m, queue: {wait: 1h, size: 20000}}]");
        try (Node node = new Node(rules, "-Xmx256m").ready()) {
            node.http().body("{\"cost\": 20000}").post("/v1/check").then().body("allowed", equalTo(true));
            open(node, 10_000);
            Child.eventually(() -> node.metric("sluice_queue_waiters") == 10_000);
            assertThat(node.data("one too many")).isEqualTo(429);

            node.child().signal("TERM");
            assertThat(wires).allMatch(wire -> wire.read().status() == 503);
            assertThat(node.child().output()).doesNotContain("ERROR", "OutOfMemory");
        }
    }
}
