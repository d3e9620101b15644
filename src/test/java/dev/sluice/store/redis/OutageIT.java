package dev.sluice.store.redis;

import static dev.sluice.store.redis.Nodes.LIMIT;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.Child;
import dev.sluice.Load;
import dev.sluice.Node;
import dev.sluice.RedisServer;
import dev.sluice.StartsServers;
import dev.sluice.rules.limit.CounterKey;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.IntFunction;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Two nodes, so that each has a share of half. A node may not have heard of the other's last few charges. */
@Tag("long")
class OutageIT extends StartsServers {

    private Nodes nodesOn(RedisServer redis) {
        Nodes nodes = run(new Nodes(RedisServer.hosts(redis)));
        nodes.awaitStart();
        Nodes.awaitAcquaintance(nodes.all);
        assertThat(nodes.offer(5)).isEqualTo(10);
        nodes.all.forEach(node -> node.remaining("{'path': '/data'}"));
        return nodes;
    }

    /** Reads the running total in the global counter's key, so that no node's share or cache is in the way. */
    private static long usedIn(RedisServer redis) {
        return redis.call("KEYS", "sluice:1:{" + CounterKey.GLOBAL + "}:????????????").stream()
                .map(key -> redis.text("GETRANGE", key, 21, 22).getBytes(ISO_8859_1))
                .mapToLong(total ->
                        ByteBuffer.wrap(total).order(ByteOrder.LITTLE_ENDIAN).getShort())
                .sum();
    }

    @Test
    void spentClientsStayRefusedThroughAnOutageARestartAndAPauseOfTheNode(@TempDir Path folder) {
        RedisServer redis = run(new RedisServer().start());
        String[] settings = {
            RedisServer.hosts(redis), Node.rules("rules: [{name: r, limits: 300/day}]"), "quarkus.shutdown.delay=0"
        };
        IntFunction<Node> start = i -> run(
                new Node(Map.of("SLUICE_STATE_DIR", folder.resolve("node" + i).toString()), settings));
        List<Node> nodes = IntStream.range(0, 3).mapToObj(start).toList();
        nodes.forEach(Node::sharing);
        Nodes.awaitAcquaintance(nodes);
        nodes.forEach(node -> node.check("{'client': 'spent', 'cost': 100}"));
        nodes.forEach(node -> node.remaining("{'client': 'spent'}"));

        Node paused = nodes.get(1);
        double decidedAlone = paused.metric("sluice_store_fallback_decisions_total");
        try (Load load = new Load()
                .on(paused.port(), 1_000_000, 1, i -> "c" + i % 5_000)
                .on(paused.port(), 1_000_000, 1, i -> "d" + i % 5_000)) {
            for (int pause = 0; pause < 3; pause++) {
                long served = load.count(200);
                Child.eventually(() -> load.count(200) > served + 200);
                paused.child().signal("STOP");
                await().pollDelay(Duration.ofMillis(1_300)).until(() -> true);
                paused.child().signal("CONT");
            }
        }
        assertThat(paused.metric("sluice_store_fallback_decisions_total"))
                .as("a pause is no outage")
                .isEqualTo(decidedAlone);

        redis.signal("STOP");
        assertThat(nodes).allMatch(node -> node.data("spent") == 429);
        assertThat(new Load().on(nodes.get(0).port(), 60, 1, i -> "ana").finish())
                .isEqualTo(Map.of(200, 60L));
        nodes.get(0).stop("TERM");
        Node restarted = start.apply(0).ready();
        assertThat(Long.parseLong(
                        restarted.get("/data", "X-Client-Id: spent").headers().get("retry-after")))
                .isGreaterThan(80_000);
        assertThat(new Load().on(restarted.port(), 60, 1, i -> "ana").finish()).isEqualTo(Map.of(200, 40L, 429, 20L));
        assertThat(restarted.get("/data", "X-Client-Id: ana").headers()).containsEntry("retry-after", "10");

        redis.signal("CONT");
        Child.eventually(() -> nodes.get(2).remaining("{'client': 'ana'}") == 200);
        Child.eventually(() -> restarted.data("ana") == 200);
    }

    @Test
    void aConnectionThatIsResetDuringItsHandshakeIsLoggedOnlyAsAnOutage() throws IOException {
        try (ServerSocket dying = new ServerSocket(0, 0, InetAddress.getLoopbackAddress())) {
            dying.setSoTimeout(60_000);
            Node node = run(new Node("quarkus.redis.hosts=redis://127.0.0.1:" + dying.getLocalPort()));
            for (int attempt = 0; attempt < 5; attempt++) {
                try (Socket connection = dying.accept()) {
                    assertThat(connection.getInputStream().read()).isEqualTo('*');
                    connection.setSoLinger(true, 0);
                }
            }
            node.ready();
            assertThat(node.child().output())
                    .containsPattern("WARNING .*Redis at .* cannot be used")
                    .doesNotContain("ERROR");
        }
    }

    @Test
    void absentAtStart() {
        RedisServer redis = run(new RedisServer());
        Nodes nodes = run(new Nodes(RedisServer.hosts(redis)));
        assertThat(nodes.offer(100))
                .as("a node that has seen no other has the whole limit")
                .isEqualTo(2 * LIMIT);
        redis.start();
        nodes.awaitRedis();
        Child.eventually(() -> usedIn(redis) == 2 * LIMIT);
        assertThat(nodes.offer(100)).isZero();
    }

    @Test
    void killedAndRestartedEmpty() {
        RedisServer redis = run(new RedisServer().start());
        Nodes nodes = nodesOn(redis);
        redis.close();
        assertThat(nodes.offer(100)).isEqualTo(LIMIT - 10);
        assertThat(Nodes.check(nodes.all.get(0), "probe", "ana").status()).isEqualTo(503);
        redis.start();
        nodes.awaitRedis();
        Child.eventually(() -> usedIn(redis) == LIMIT - 10);
        Child.eventually(() -> {
            nodes.offer(100);
            return nodes.admitted() >= LIMIT + 10;
        });
        assertThat(nodes.admitted())
                .as("the counts from before the outage were lost with the data")
                .isEqualTo(LIMIT + 10);
    }

    @Test
    void frozen() {
        RedisServer redis = run(new RedisServer().start());
        Nodes nodes = nodesOn(redis);
        redis.signal("STOP");
        // If each of these waited out its deadline, the connections would time out long before the end.
        assertThat(nodes.offer(2_000)).isEqualTo(LIMIT - 10);
        redis.signal("CONT");
        nodes.awaitRedis();
        Child.eventually(() -> usedIn(redis) >= LIMIT);
        assertThat(usedIn(redis))
                .as("four calls timed out, and may have been charged")
                .isLessThanOrEqualTo(LIMIT + 4);
        assertThat(nodes.offer(100)).isZero();
    }

    @Test
    void flappingFiveTimes() {
        RedisServer redis = run(new RedisServer().start());
        Nodes nodes = nodesOn(redis);
        for (int flap = 0; flap < 5; flap++) {
            redis.signal("STOP");
            nodes.offer(50);
            redis.signal("CONT");
            nodes.awaitRedis();
            nodes.offer(50);
        }
        assertThat(nodes.admitted()).isEqualTo(LIMIT);
    }

    @Test
    void aFullRedisIsNoOutage() {
        RedisServer redis = run(new RedisServer().start());
        Nodes nodes = nodesOn(redis);
        Node node = nodes.all.get(0);
        double decidedAlone = node.metric("sluice_store_fallback_decisions_total");
        redis.call("CONFIG", "SET", "maxmemory", 1);
        Child.eventually(
                () -> Nodes.check(node, "own", UUID.randomUUID().toString()).status() == 503);
        assertThat(nodes.offer(100)).isEqualTo(LIMIT - 10);
        assertThat(node.metric("sluice_store_fallback_decisions_total")).isEqualTo(decidedAlone);
        redis.call("CONFIG", "SET", "maxmemory", 0);
        nodes.awaitRedis();
    }

    @Test
    void scriptFlush() {
        RedisServer redis = run(new RedisServer().start());
        Nodes nodes = nodesOn(redis);
        redis.call("SCRIPT", "FLUSH");
        assertThat(nodes.offer(100)).isEqualTo(LIMIT - 10);
        nodes.awaitRedis();
    }

    @Test
    void sentinelFailover() {
        RedisServer primary = run(new RedisServer("repl-diskless-sync-delay 0").start());
        RedisServer replica = run(new RedisServer("replicaof 127.0.0.1 " + primary.port()).start());
        Child.eventually(() -> primary.text("INFO", "replication").contains("state=online"));
        RedisServer[] sentinels = Stream.generate(() -> run(new RedisServer(
                                "sentinel monitor limits 127.0.0.1 " + primary.port() + " 2",
                                "sentinel down-after-milliseconds limits 1000",
                                "sentinel failover-timeout limits 3000")
                        .start()))
                .limit(3)
                .toArray(RedisServer[]::new);
        Nodes nodes = run(new Nodes(
                RedisServer.hosts(sentinels),
                "quarkus.redis.client-type=sentinel",
                "quarkus.redis.master-name=limits"));
        nodes.awaitStart();
        Nodes.awaitAcquaintance(nodes.all);
        assertThat(nodes.offer(5)).isEqualTo(10);
        Child.eventually(() -> Stream.of(sentinels)
                .allMatch(sentinel ->
                        sentinel.text("SENTINEL", "MASTER", "limits").contains("num-other-sentinels\n2")));
        Child.eventually(() -> primary.counterKeys().stream()
                .allMatch(key -> primary.text("GET", key).equals(replica.text("GET", key))));

        nodes.all.forEach(node -> node.remaining("{'path': '/data'}"));
        primary.close();
        nodes.offer(100);
        Child.eventually(() -> sentinels[0]
                .text("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "limits")
                .endsWith("\n" + replica.port()));
        nodes.awaitRedis();
        nodes.offer(100);
        assertThat(nodes.admitted()).isBetween(LIMIT - 4L, LIMIT * 11L / 10);
    }

    @Test
    void oneClusterPrimaryDown() {
        List<RedisServer> cluster = RedisServer.cluster();
        cluster.forEach(this::run);
        Nodes nodes = run(
                new Nodes(RedisServer.hosts(cluster.get(0)), "quarkus.redis.client-type=cluster", "sluice.share=0.5"));
        nodes.awaitStart();
        Node node = nodes.all.get(0);
        List<String> clients = IntStream.range(0, 30).mapToObj(i -> "c" + i).toList();
        Predicate<String> admitted =
                client -> new JsonObject(Nodes.check(node, "own", client).body()).getBoolean("allowed");
        IntStream.range(0, 2).forEach(i -> assertThat(clients).allMatch(admitted));
        long lost = cluster.get(0).counterKeys().stream()
                .filter(key -> cluster.get(0).number("PTTL", key) > 60_000)
                .count();

        cluster.get(0).signal("STOP");
        nodes.offer(100);
        Child.eventually(() -> cluster.get(1).text("CLUSTER", "NODES").contains("master,fail "));
        assertThat(clients.stream()
                        .filter(client -> Nodes.check(node, "probe", client).status() == 503)
                        .count())
                .isPositive()
                .isEqualTo(lost);
        assertThat(clients)
                .as("Redis refuses the others, and the node remembers that these are spent")
                .noneMatch(admitted);

        cluster.get(0).signal("CONT");
        Child.eventually(() -> cluster.get(0).text("CLUSTER", "INFO").contains("cluster_state:ok"));
        nodes.awaitRedis();
        nodes.offer(100);
        assertThat(nodes.admitted()).isBetween(LIMIT - 4L, LIMIT * 11L / 10);
    }

    @Test
    void aWrongPasswordIsNamedOnce() {
        RedisServer redis = run(new RedisServer().start());
        redis.call("CONFIG", "SET", "requirepass", "right-secret");
        Nodes nodes = run(new Nodes(RedisServer.hosts(redis), "quarkus.redis.password=wrong-secret"));
        nodes.offer(10);
        Child.eventually(() -> redis.info("errorstat_WRONGPASS:count=") > 20);
        assertThat(redis.info("connected_clients:")).isLessThan(6);
        redis.call("CONFIG", "SET", "requirepass", "wrong-secret");
        nodes.awaitRedis();
        assertThat(nodes.all.get(0).child().output())
                .containsOnlyOnce("password is wrong")
                .doesNotContain("secret", "\tat ");
    }
}
