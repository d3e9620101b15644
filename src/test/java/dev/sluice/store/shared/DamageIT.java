package dev.sluice.store.shared;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Admin;
import dev.sluice.Child;
import dev.sluice.MemcachedProcess;
import dev.sluice.Node;
import dev.sluice.RedisServer;
import dev.sluice.StartsServers;
import dev.sluice.Wire;
import dev.sluice.rules.limit.CounterKey;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Something else has overwritten values in the shared store. */
class DamageIT extends StartsServers {
    private static final String RULES = """
            rules:
              - {name: own, match: {api: own}, limits: 100/hour}
              - {name: all, match: {api: own}, per: global, limits: 100000/hour, on-store-failure: deny}
              - {name: log, match: {api: log}, limits: 5/hour, on-store-failure: deny}
              - {name: bucket, match: {api: bucket}, algorithm: token-bucket, limits: 5/hour, on-store-failure: deny}
              - {name: fixed, match: {api: fixed}, algorithm: fixed-window, limits: 5/366d, on-store-failure: deny}
            """;

    /** The keys of one client's counters, and a way to overwrite one. */
    private record Values(
            String setting, Function<String, List<String>> keysOf, BiConsumer<String, String> overwrite) {}

    private Values redis() {
        RedisServer redis = run(new RedisServer().start());
        return new Values(
                RedisServer.hosts(redis),
                client -> redis.call("KEYS", "*" + CounterKey.of(client) + "*"),
                (key, value) -> {
                    redis.call("DEL", key);
                    var unused = value.isEmpty() ? redis.call("HSET", key, "a", "b") : redis.call("SET", key, value);
                });
    }

    private Values memcached() {
        MemcachedProcess memcached = run(new MemcachedProcess("-M").start());
        return new Values(
                "sluice.memcached.hosts=" + memcached.host(),
                client -> Stream.of(
                                "own\nsliding-window",
                                "log\nsliding-window",
                                "bucket\ntoken-bucket",
                                "fixed\nfixed-window")
                        .map(rule -> "sluice:1:" + CounterKey.of(client) + ":" + CounterKey.of(rule + "\nclient"))
                        .filter(key -> memcached.call("get " + key).startsWith("VALUE"))
                        .toList(),
                (key, value) -> memcached.call("set " + key + " 0 0 " + value.length() + "\r\n" + value));
    }

    private Node node(Values store) {
        return run(new Node(Node.rules(RULES), store.setting(), "sluice.store-timeout=20s", Admin.TOKEN));
    }

    private static Wire.Answer check(Node node, String api, String client) {
        return Wire.post(
                node.port(),
                "/v1/check",
                new JsonObject().put("api", api).put("client", client).encode());
    }

    private static long admitted(List<Node> nodes, String client, int offered) {
        return IntStream.range(0, offered)
                .mapToObj(i -> check(nodes.get(i % nodes.size()), "own", client))
                .peek(answer -> assertThat(answer.status()).isEqualTo(200))
                .filter(answer -> answer.body().contains("\"allowed\":true"))
                .count();
    }

    @ParameterizedTest
    @ValueSource(strings = {"Redis", "Memcached"})
    void aDamagedValueAffectsOnlyItsOwnCounter(String product) {
        Values store = product.equals("Redis") ? redis() : memcached();
        store.overwrite().accept("sluice:1:nodes", "x y\u0001" + "z".repeat(300));
        store.overwrite().accept("sluice:1:overrides", "");
        List<Node> nodes = Stream.of(node(store), node(store)).map(Node::ready).toList();
        Child.eventually(() -> nodes.stream().allMatch(node -> node.metric("sluice_nodes") == 2));
        assertThat(new Admin(nodes.get(0))
                        .override("{'rule': 'own', 'match': {'client': 'x'}, 'limits': '1/s'}")
                        .status())
                .isEqualTo(201);

        assertThat(admitted(nodes, "ana", 2)).isEqualTo(2);
        String key = store.keysOf().apply("ana").get(0);
        store.overwrite().accept(key, "");
        CompletableFuture<Long> ana = CompletableFuture.supplyAsync(() -> admitted(nodes, "ana", 600));
        assertThat(Stream.of("ben", "cy", "di").parallel().map(client -> admitted(nodes, client, 150)))
                .containsOnly(100L);
        assertThat(ana.join()).isBetween(90L, 100L);
        assertThat(nodes.get(1).remaining("{'api': 'own', 'rules': ['all']}")).isEqualTo(100_000 - 302 - ana.join());
        assertThat(nodes)
                .allSatisfy(node ->
                        assertThat(node.child().output()).contains(key).doesNotContain("cannot be used", "ERROR"));

        assertThat(new Admin(nodes.get(0)).delete("counters?rule=own&client=ana"))
                .isEqualTo(204);
        Child.eventually(() -> admitted(nodes, "ana", 2) == 2);
    }

    @ParameterizedTest
    @ValueSource(strings = {"Redis", "Memcached"})
    void everyAlgorithmTellsDamageFromACounter(String product) {
        Values store = product.equals("Redis") ? redis() : memcached();
        Node node = node(store).ready();
        Random random = new Random(1);
        List<String> values = new ArrayList<>(List.of(
                "", "7", "t".repeat(41), "t".repeat(14), "Some text ".repeat(30), "\1\0\0\0\377\377\377\377\7"));
        for (int length : new int[] {28, 68, 200}) {
            values.add(random.ints(length, 0, 256).mapToObj(Character::toString).collect(Collectors.joining()));
        }
        for (String api : List.of("log", "bucket", "fixed")) {
            assertThat(check(node, api, api).status()).isEqualTo(200);
            String key = store.keysOf().apply(api).get(0);
            for (String value : values) {
                store.overwrite().accept(key, value);
                assertThat(check(node, api, api).body())
                        .as(api + " " + values.indexOf(value))
                        .contains("store is unavailable");
                assertThat(check(node, api, "neighbour of " + api + values.indexOf(value))
                                .status())
                        .isEqualTo(200);
            }
        }
    }
}
