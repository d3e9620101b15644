package dev.sluice.store.redis;

import static org.assertj.core.api.Assertions.assertThat;
import static org.hamcrest.Matchers.equalTo;

import dev.sluice.Certificate;
import dev.sluice.Child;
import dev.sluice.Load;
import dev.sluice.Node;
import dev.sluice.Programs;
import dev.sluice.RedisServer;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SharedLimitsIT {
    private static final String PATIENT = "sluice.store-timeout=20s";

    /** The environment in which a process's wall clock is a minute fast. */
    private static Map<String, String> aMinuteOff() {
        try (Child datefudge = new Child(
                Programs.require("datefudge", "datefudge"),
                "+1 minute",
                "printenv",
                "LD_PRELOAD",
                "DATEFUDGE",
                "LD_LIBRARY_PATH")) {
            assertThat(datefudge.exitCode()).isZero();
            List<String> values = datefudge.output().lines().toList();
            return Map.of("LD_PRELOAD", values.get(0), "DATEFUDGE", values.get(1), "LD_LIBRARY_PATH", values.get(2));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"standalone", "cluster"})
    void threeNodesAdmitExactlyTheLimitThoughOnesClockIsOff(String type) {
        Map<String, String> skewed = aMinuteOff();
        List<RedisServer> redis = type.equals("cluster") ? RedisServer.cluster() : List.of(new RedisServer().start());
        String[] settings = {
            RedisServer.hosts(redis.get(0)),
            "quarkus.redis.client-type=" + type,
            PATIENT,
            "sluice.headers=legacy",
            Node.rules("rules: [{name: all, per: global, limits: 700/55s}, {name: own, limits: 50/55s}]")
        };
        try (Node a = new Node(settings);
                Node b = new Node(settings);
                Node fast = new Node(skewed, settings)) {
            List<Node> nodes = List.of(a.sharing(), b.sharing(), fast.sharing());
            Function<IntFunction<String>, Map<Integer, Long>> offer = client -> {
                Load load = new Load();
                IntStream.range(0, 12).forEach(i -> load.on(nodes.get(i % 3).port(), 200, 1, client));
                return load.finish();
            };

            assertThat(offer.apply(i -> "client" + i % 10)).isEqualTo(Map.of(200, 500L, 429, 1_900L));
            assertThat(offer.apply(i -> "other" + i)).isEqualTo(Map.of(200, 200L, 429, 2_200L));

            ToLongFunction<Node> reset =
                    node -> Long.parseLong(node.get("/data").headers().get("x-ratelimit-reset"));
            assertThat(reset.applyAsLong(fast) - reset.applyAsLong(a))
                    .as("the skew")
                    .isBetween(55L, 65L);
            // Those whom the global limit refused were charged nothing, and what is stored names nobody.
            a.http()
                    .body("{\"client\": \"other199\", \"mode\": \"peek\", \"rules\": [\"own\"]}")
                    .post("/v1/check")
                    .then()
                    .body("limits[0].remaining", equalTo(50));
            redis.forEach(server -> assertThat(server.call("KEYS", "*")).allSatisfy(key -> {
                assertThat(key).startsWith("sluice:1:").doesNotContain("client", "other");
                assertThat(server.number("PTTL", key)).isNotEqualTo(-1);
            }));
        } finally {
            redis.forEach(RedisServer::close);
        }
    }

    @Test
    void countersFollowASlotThatMovesInACluster() {
        List<RedisServer> cluster = RedisServer.cluster();
        try (Node node = new Node(
                        RedisServer.hosts(cluster.get(0)),
                        "quarkus.redis.client-type=cluster",
                        PATIENT,
                        Node.rules("rules: [{name: r, limits: 3/hour, on-store-failure: deny}]"))
                .sharing()) {
            assertThat(node.data("ana")).isEqualTo(200);
            RedisServer from = cluster.stream()
                    .filter(server -> !server.counterKeys().isEmpty())
                    .findFirst()
                    .orElseThrow();
            RedisServer to = cluster.get((cluster.indexOf(from) + 1) % 3);
            String key = from.counterKeys().get(0);
            long slot = from.migrate(key, to);
            assertThat(node.data("ana")).as("by ASK").isEqualTo(200);
            Stream.of(to, from)
                    .forEach(server -> server.call("CLUSTER", "SETSLOT", slot, "NODE", to.text("CLUSTER", "MYID")));
            assertThat(List.of(node.data("ana"), node.data("ana")))
                    .as("by MOVED")
                    .containsExactly(200, 429);
        } finally {
            cluster.forEach(RedisServer::close);
        }
    }

    @Test
    void sharesInAnOutageFollowWeightsAndRegions() {
        String rules = Node.rules(
                "rules: [{name: all, match: {client: all}, per: global, limits: 80/hour}, {name: here, match: {client: here}, per: region, limits: 80/hour}]");
        try (RedisServer redis = new RedisServer().start();
                Node big = new Node(rules, RedisServer.hosts(redis), "sluice.weight=3", "sluice.region=asia");
                Node small = new Node(rules, RedisServer.hosts(redis), "sluice.region=asia");
                Node far = new Node(rules, RedisServer.hosts(redis), "sluice.weight=4", "sluice.region=europe")) {
            List<Node> nodes = List.of(big.ready(), small.ready(), far.ready());
            Nodes.awaitAcquaintance(nodes);
            redis.signal("KILL");
            assertThat(nodes.stream().map(node -> admitted(node, "all"))).containsExactly(30L, 10L, 40L);
            assertThat(nodes.stream().map(node -> admitted(node, "here"))).containsExactly(60L, 20L, 80L);
        }
    }

    private static long admitted(Node node, String client) {
        return new Load().on(node.port(), 100, 1, i -> client).finish().get(200);
    }

    @Test
    void aFixedShareSplitsLimitsWithoutRedis() {
        try (Node node = new Node("sluice.share=0.1", Node.rules("rules: [{name: r, limits: 70/hour}]")).ready()) {
            assertThat(admitted(node, "ana")).isEqualTo(7);
        }
    }

    @Test
    void tlsAPasswordAndAWarningOfEviction(@TempDir Path folder) {
        Certificate tls = Certificate.forLocalhost(folder);
        String key = tls.key();
        String certificate = tls.certificate();
        int port = Child.freePort();
        try (RedisServer redis = new RedisServer(
                                "tls-port " + port,
                                "tls-cert-file " + certificate,
                                "tls-key-file " + key,
                                "tls-auth-clients no",
                                "requirepass secret",
                                "maxmemory-policy allkeys-lru")
                        .start();
                Node node = new Node(
                                "quarkus.redis.hosts=rediss://localhost:" + port + "/2",
                                "quarkus.redis.password=secret",
                                PATIENT,
                                "quarkus.redis.tls-configuration-name=redis",
                                "quarkus.tls.redis.trust-store.pem.certs=" + certificate,
                                "quarkus.tls.redis.hostname-verification-algorithm=HTTPS")
                        .ready()) {
            assertThat(node.data("ana")).isEqualTo(200);
            redis.call("AUTH", "secret");
            redis.call("SELECT", 2);
            assertThat(redis.counterKeys())
                    .withFailMessage(node.child()::output)
                    .hasSize(1);
            Child.eventually(() -> node.child().output().contains("maxmemory-policy allkeys-lru"));
        }
    }
}
