package dev.sluice.store.redis;

import static dev.sluice.store.redis.Nodes.LIMIT;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Child;
import dev.sluice.Node;
import dev.sluice.RedisServer;
import io.vertx.core.json.JsonObject;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/**
 * Two nodes, so that each has a share of half. The stated bound is the limit from Redis and once more from the shares.
 */
class OutageIT {
    private final Deque<AutoCloseable> running = new ArrayDeque<>();

    private <T extends AutoCloseable> T run(T resource) {
        running.push(resource);
        return resource;
    }

    @AfterEach
    void stopAll() throws Exception {
        for (AutoCloseable resource : running) {
            resource.close();
        }
    }

    private Nodes nodesOn(RedisServer redis) {
        Nodes nodes = run(new Nodes(RedisServer.hosts(redis)));
        nodes.awaitRedis();
        Nodes.awaitAcquaintance(nodes.all);
        assertThat(nodes.offer(5)).isEqualTo(10);
        return nodes;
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
        assertThat(nodes.offer(100)).isEqualTo(LIMIT);
    }

    @Test
    void killedAndRestartedEmpty() {
        RedisServer redis = run(new RedisServer().start());
        Nodes nodes = nodesOn(redis);
        redis.close();
        assertThat(nodes.offer(100)).isEqualTo(LIMIT);
        assertThat(Nodes.check(nodes.all.get(0), "probe", "ana").status()).isEqualTo(503);
        redis.start();
        nodes.awaitRedis();
        assertThat(nodes.offer(100)).as("the counts were lost with the data").isEqualTo(LIMIT);
    }

    @Test
    void frozen() {
        RedisServer redis = run(new RedisServer().start());
        Nodes nodes = nodesOn(redis);
        redis.signal("STOP");
        // If each of these waited out its deadline, the connections would time out long before the end.
        assertThat(nodes.offer(2_000)).isEqualTo(LIMIT);
        redis.signal("CONT");
        nodes.awaitRedis();
        assertThat(nodes.offer(100))
                .as("four calls timed out, and may have been charged")
                .isBetween(LIMIT - 14L, LIMIT - 10L);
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
        assertThat(nodes.admitted()).isBetween(2L * LIMIT - 4, 2L * LIMIT);
    }

    @Test
    void outOfMemory() {
        RedisServer redis = run(new RedisServer().start());
        Nodes nodes = nodesOn(redis);
        redis.call("CONFIG", "SET", "maxmemory", 1);
        assertThat(nodes.offer(100)).isEqualTo(LIMIT);
        assertThat(nodes.all.get(0).child().output()).containsOnlyOnce("OOM");
        redis.call("CONFIG", "SET", "maxmemory", 0);
        nodes.awaitRedis();
        assertThat(nodes.offer(100)).isEqualTo(LIMIT - 10);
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
        nodes.awaitRedis();
        Nodes.awaitAcquaintance(nodes.all);
        assertThat(nodes.offer(5)).isEqualTo(10);
        Child.eventually(() -> Stream.of(sentinels)
                .allMatch(sentinel ->
                        sentinel.text("SENTINEL", "MASTER", "limits").contains("num-other-sentinels\n2")));
        Child.eventually(() -> primary.counterKeys().stream()
                .allMatch(key -> primary.text("GET", key).equals(replica.text("GET", key))));

        primary.close();
        nodes.offer(100);
        Child.eventually(() -> sentinels[0]
                .text("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "limits")
                .endsWith("\n" + replica.port()));
        nodes.awaitRedis();
        nodes.offer(100);
        assertThat(nodes.admitted()).isBetween((long) LIMIT, 2L * LIMIT);
    }

    @Test
    void oneClusterPrimaryDown() {
        List<RedisServer> cluster = RedisServer.cluster();
        cluster.forEach(this::run);
        Nodes nodes = run(
                new Nodes(RedisServer.hosts(cluster.get(0)), "quarkus.redis.client-type=cluster", "sluice.share=0.5"));
        nodes.awaitRedis();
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
        assertThat(clients.stream().filter(admitted).count())
                .as("the others are still refused by Redis")
                .isEqualTo(lost);

        cluster.get(0).signal("CONT");
        Child.eventually(() -> cluster.get(0).text("CLUSTER", "INFO").contains("cluster_state:ok"));
        nodes.awaitRedis();
        nodes.offer(100);
        assertThat(nodes.admitted()).isBetween((long) LIMIT, 2L * LIMIT);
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
