package dev.sluice.store.memcached;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Admin;
import dev.sluice.Child;
import dev.sluice.Load;
import dev.sluice.MemcachedProcess;
import dev.sluice.Node;
import dev.sluice.RedisServer;
import dev.sluice.StartsServers;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class MemcachedIT extends StartsServers {
    private List<Node> threeNodes(String rules, String timeout, MemcachedProcess... servers) {
        String hosts = Stream.of(servers).map(MemcachedProcess::host).collect(Collectors.joining(","));
        String file = Node.rules(rules);
        List<Node> nodes = Stream.generate(() -> run(new Node(
                        file, "sluice.memcached.hosts=" + hosts, "sluice.store-timeout=" + timeout, Admin.TOKEN)))
                .limit(3)
                .toList();
        nodes.forEach(Node::ready);
        Child.eventually(() -> nodes.stream()
                .allMatch(node -> node.metric("sluice_nodes") == 3 && node.metric("sluice_store_fallback") == 0));
        return nodes;
    }

    private static long offer(List<Node> nodes, int each, IntFunction<String> client) {
        Load load = new Load();
        nodes.forEach(node -> IntStream.range(0, 4).forEach(i -> load.on(node.port(), each / 4, 1, client)));
        assertThat(load.finish().keySet()).isSubsetOf(200, 429);
        return load.count(200);
    }

    @Test
    void threeNodesAdmitExactlyTheLimitOnAHotCounterAndOnSeveralAtOnce() {
        List<Node> nodes =
                threeNodes("""
                rules:
                  - {name: hot, match: {client: hot}, limits: 1500/hour}
                  - {name: own, except: {client: hot}, limits: 100/hour}
                  - {name: bucket, except: {client: hot}, per: ip, algorithm: token-bucket, limits: 5000/366d}
                  - {name: all, except: {client: hot}, per: global, algorithm: fixed-window, limits: 1500/366d}
                """, "20s", run(new MemcachedProcess("-M").start()), run(new MemcachedProcess().start()));
        assertThat(offer(nodes, 1_000, i -> "hot")).isEqualTo(1_500);
        assertThat(offer(nodes, 1_000, i -> "c" + i % 20)).isEqualTo(1_500);
        assertThat(IntStream.range(0, 20)
                        .mapToLong(i -> 100 - nodes.get(0).remaining("{'client': 'c" + i + "', 'rules': ['own']}"))
                        .sum())
                .isEqualTo(1_500);
        assertThat(nodes.get(1).remaining("{'ip': '127.0.0.1', 'rules': ['bucket']}"))
                .isEqualTo(3_500);

        assertThat(nodes.get(0).metric("sluice_store_evicts")).isEqualTo(1);
        assertThat(nodes.get(0).child().output()).containsOnlyOnce("Start it with -M");
        assertThat(new Admin(nodes.get(0))
                        .override("{'rule': 'hot', 'match': {}, 'limits': 'unlimited'}")
                        .status())
                .isEqualTo(201);
        Child.eventually(() -> nodes.get(2).data("hot") == 200
                && new Admin(nodes.get(1)).get("status").getJsonArray("nodes").size() == 3);
    }

    @Test
    void aFreezeKeepsTheLimitAndARestartLosesOnlyTheEarlierCounts() {
        MemcachedProcess memcached = run(new MemcachedProcess("-M").start());
        List<Node> nodes = threeNodes("rules: [{name: r, limits: 60/hour}]", "250ms", memcached);
        Consumer<String> spendTwelve = client -> {
            assertThat(offer(nodes, 4, i -> client)).isEqualTo(12);
            nodes.forEach(node -> node.remaining("{'client': '" + client + "'}"));
        };
        BiConsumer<String, Long> awaitLeft = (client, most) -> Child.eventually(() -> nodes.stream()
                .allMatch(node -> node.metric("sluice_store_fallback") == 0
                        && !new Admin(node)
                                .get("counters?rule=r&client=" + client)
                                .getBoolean("local")
                        && node.remaining("{'client': '" + client + "'}") == most));

        spendTwelve.accept("frozen");
        memcached.signal("STOP");
        assertThat(offer(nodes, 100, i -> "frozen")).isEqualTo(48);
        memcached.signal("CONT");
        awaitLeft.accept("frozen", 0L);

        spendTwelve.accept("killed");
        memcached.close();
        assertThat(offer(nodes, 100, i -> "killed")).isEqualTo(48);
        memcached.start();
        awaitLeft.accept("killed", 12L);
        assertThat(nodes.get(0).child().output())
                .contains("cannot be used", "is back")
                .doesNotContain("ERROR");
    }

    @Test
    void whatMemcachedCannotDoStopsStartUpWithTheCause() {
        String hosts = "sluice.memcached.hosts=" + new MemcachedProcess().host();
        Map.of(
                        run(new Node(hosts, RedisServer.hosts(new RedisServer()))), "only one store",
                        run(new Node(hosts, Node.rules("rules: [{name: r, limits: 999/s, sync: lease}]"))),
                                "sync: lease, which Memcached does not support",
                        run(new Node("sluice.memcached.hosts=memcached://localhost")), "a host and a port")
                .forEach((node, cause) -> {
                    assertThat(node.child().exitCode()).isEqualTo(1);
                    assertThat(node.child().output()).contains(cause).doesNotContain("\tat ");
                });
    }
}
