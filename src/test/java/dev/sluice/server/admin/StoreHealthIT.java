package dev.sluice.server.admin;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Admin;
import dev.sluice.Child;
import dev.sluice.Node;
import dev.sluice.RedisServer;
import dev.sluice.StartsServers;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class StoreHealthIT extends StartsServers {
    /** Each server's address, and whether it is up. */
    private static Map<String, Boolean> servers(Admin admin) {
        return admin.get("status").getJsonObject("store").getJsonArray("servers").stream()
                .map(JsonObject.class::cast)
                .collect(Collectors.toMap(
                        server -> server.getString("address"), server -> server.getValue("fault") == null));
    }

    private static String address(RedisServer server) {
        return "127.0.0.1:" + server.port();
    }

    private static void assertSharesReportsAndOverrides(Admin one, Admin other) {
        assertThat(one.override("{'rule': 'default', 'match': {'client': 'mallory'}, 'limits': '0/s'}")
                        .status())
                .isEqualTo(201);
        Child.eventually(() -> other.get("overrides").getJsonArray("overrides").size() == 1);
        assertThat(other.node().data("mallory")).isEqualTo(429);
        Child.eventually(
                () -> one.get("status").getJsonArray("mostRefused").encode().contains("mallory"));
    }

    private List<Admin> nodes(String... settings) {
        String[] all =
                Stream.concat(Stream.of(settings), Stream.of(Admin.TOKEN)).toArray(String[]::new);
        return List.of(run(new Node(all)), run(new Node(all))).stream()
                .map(node -> new Admin(node.sharing()))
                .toList();
    }

    @Test
    void aClusterShowsEachPrimary() {
        List<RedisServer> cluster = RedisServer.cluster();
        cluster.forEach(this::run);
        List<Admin> nodes = nodes(RedisServer.hosts(cluster.get(0)), "quarkus.redis.client-type=cluster");
        Child.eventually(() -> servers(nodes.get(0))
                .equals(cluster.stream().collect(Collectors.toMap(StoreHealthIT::address, server -> true))));
        assertSharesReportsAndOverrides(nodes.get(0), nodes.get(1));

        cluster.get(1).close();
        Child.eventually(() -> {
            IntStream.range(0, 20).forEach(i -> nodes.get(0).node().data("c" + i));
            return servers(nodes.get(0))
                    .equals(Map.of(
                            address(cluster.get(0)),
                            true,
                            address(cluster.get(1)),
                            false,
                            address(cluster.get(2)),
                            true));
        });
    }

    @Test
    void sentinelShowsThePrimaryOfTheMoment() {
        RedisServer primary = run(new RedisServer("repl-diskless-sync-delay 0").start());
        RedisServer replica = run(new RedisServer("replicaof 127.0.0.1 " + primary.port()).start());
        Child.eventually(() -> primary.text("INFO", "replication").contains("state=online"));
        RedisServer sentinel = run(new RedisServer(
                        "sentinel monitor mymaster 127.0.0.1 " + primary.port() + " 1",
                        "sentinel down-after-milliseconds mymaster 3000")
                .start());
        List<Admin> nodes = nodes(RedisServer.hosts(sentinel), "quarkus.redis.client-type=sentinel");
        Child.eventually(() -> servers(nodes.get(0)).equals(Map.of(address(primary), true)));
        assertSharesReportsAndOverrides(nodes.get(0), nodes.get(1));

        primary.close();
        Child.eventually(() -> servers(nodes.get(0)).equals(Map.of(address(primary), false)));
        Child.eventually(() -> servers(nodes.get(0)).equals(Map.of(address(replica), true)));
        assertThat(nodes.get(0).node().data("mallory")).isEqualTo(429);
    }
}
