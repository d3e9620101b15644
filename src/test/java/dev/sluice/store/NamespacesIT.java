package dev.sluice.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.Admin;
import dev.sluice.Child;
import dev.sluice.MemcachedProcess;
import dev.sluice.Node;
import dev.sluice.RedisServer;
import dev.sluice.StartsServers;
import dev.sluice.api.RateLimiter;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Deployments that share a store, but not a namespace, know nothing of each other. */
class NamespacesIT extends StartsServers {
    @ParameterizedTest
    @ValueSource(strings = {"Redis", "Memcached"})
    void countersOverridesAndSharesStayApart(String store) {
        String where = store.equals("Redis")
                ? RedisServer.hosts(run(new RedisServer().start()))
                : "sluice.memcached.hosts="
                        + run(new MemcachedProcess("-M").start()).host();
        List<Node> nodes = Stream.of("staging", "staging", "")
                .map(name -> run(new Node(
                        where,
                        "sluice.namespace=" + name,
                        "sluice.limit=3/h",
                        "sluice.store-timeout=20s",
                        Admin.TOKEN)))
                .toList();
        nodes.forEach(Node::sharing);
        Node staging = nodes.get(0);
        Node production = nodes.get(2);

        assertThat(IntStream.range(0, 4).map(i -> nodes.get(i % 2).data("ana"))).containsExactly(200, 200, 200, 429);
        assertThat(production.data("ana")).isEqualTo(200);

        new Admin(staging).override("{'rule': 'default', 'match': {'client': 'ben'}, 'limits': '0/s'}");
        new Admin(production).override("{'rule': 'default', 'match': {'client': 'cy'}, 'limits': '0/s'}");
        Child.eventually(() -> nodes.get(1).remaining("{'client': 'ben'}") == 0);
        assertThat(List.of(production.data("ben"), nodes.get(1).data("cy"))).containsOnly(200);

        Child.eventually(() -> staging.metric("sluice_nodes") == 2);
        assertThat(production.metric("sluice_share_ratio")).isEqualTo(1);
        assertThat(staging.metric("sluice_share_ratio")).isEqualTo(0.5);
    }

    @Test
    void aNodeDoesNotCarryItsSavedOverridesIntoAnotherNamespace(@TempDir Path state) {
        String redis = RedisServer.hosts(run(new RedisServer().start()));
        Function<String, Node> start = name -> run(new Node(
                        redis,
                        "sluice.namespace=" + name,
                        "sluice.state-dir=" + state,
                        "sluice.store-timeout=20s",
                        "quarkus.shutdown.delay=0",
                        Admin.TOKEN))
                .sharing();
        Node staging = start.apply("staging");
        assertThat(new Admin(staging)
                        .override("{'rule': 'default', 'match': {}, 'limits': '0/s'}")
                        .status())
                .isEqualTo(201);
        staging.stop("TERM");

        Node production = start.apply("production");

        assertThat(production.data("ana")).isEqualTo(200);
        assertThat(production.child().output()).contains("in the namespace production");
    }

    @Test
    void aLibraryJoinsTheNodesOfItsNamespace() {
        RedisServer redis = run(new RedisServer().start());
        Node node = run(new Node(
                        RedisServer.hosts(redis),
                        "sluice.namespace=shop",
                        "sluice.limit=1/h",
                        "sluice.store-timeout=20s"))
                .sharing();
        assertThat(node.data("ana")).isEqualTo(200);

        assertThat(Stream.of("shop", "blog")
                        .map(name -> run(RateLimiter.embedded()
                                        .limits("1/h")
                                        .name("default")
                                        .redis(redis.uri())
                                        .storeTimeout(Duration.ofSeconds(20))
                                        .namespace(name)
                                        .build())
                                .tryAcquire("ana")
                                .granted()))
                .containsExactly(false, true);
        assertThatThrownBy(() -> RateLimiter.embedded().namespace("a{b}")).hasMessageContaining("letters, digits");
    }
}
