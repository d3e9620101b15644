package dev.sluice.store.redis;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.Child;
import dev.sluice.Load;
import dev.sluice.Node;
import dev.sluice.Wire;
import io.vertx.core.json.JsonObject;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Service processes on one Redis deployment, under a global limit that no window ends during a test. */
final class Nodes implements AutoCloseable {
    static final int LIMIT = 40;

    /** The probe rule gives 503 exactly when its counter's Redis is not in use. */
    private static final String RULES = """
            rules:
              - {name: all, match: {path: /data}, per: global, limits: %d/hour}
              - {name: own, match: {api: own}, limits: 2/hour}
              - {name: probe, match: {api: probe}, limits: 1000000/s, on-store-failure: deny}
            """.formatted(LIMIT);

    final List<Node> all;
    private final Map<Integer, Long> statuses = new HashMap<>();

    Nodes(String... settings) {
        String[] shared =
                Stream.concat(Stream.of(Node.rules(RULES)), Stream.of(settings)).toArray(String[]::new);
        all = Stream.generate(() -> new Node(shared)).limit(2).toList();
        all.forEach(Node::ready);
    }

    /** Waits until each node has seen all the others, and so knows its share. */
    static void awaitAcquaintance(List<Node> nodes) {
        Child.eventually(() -> nodes.stream().allMatch(node -> node.metric("sluice_nodes") == nodes.size()));
    }

    static Wire.Answer check(Node node, String api, String client) {
        String body = new JsonObject().put("api", api).put("client", client).encode();
        return Wire.post(node.port(), "/v1/check", body);
    }

    /** Sends each node this many requests, and returns how many were admitted. Nothing else but 429 may come back. */
    long offer(int each) {
        Load load = new Load();
        all.forEach(node -> load.on(node.port(), each - each / 2, 1, i -> "a").on(node.port(), each / 2, 1, i -> "b"));
        load.finish().forEach((status, count) -> statuses.merge(status, count, Long::sum));
        assertThat(statuses.keySet()).isSubsetOf(200, 429);
        all.forEach(node -> assertThat(node.get("/q/health/ready").status()).isEqualTo(200));
        return load.count(200);
    }

    long admitted() {
        return statuses.getOrDefault(200, 0L);
    }

    /** Waits until nodes that have just started use Redis. */
    void awaitStart() {
        Child.eventually(this::useRedis);
    }

    /** Waits until the nodes are back on Redis. Five seconds is the promise, and many times what it takes. */
    void awaitRedis() {
        await().pollInterval(Duration.ofMillis(50))
                .atMost(Duration.ofSeconds(5))
                .until(this::useRedis);
    }

    private boolean useRedis() {
        return all.stream()
                .allMatch(node -> IntStream.range(0, 12)
                        .allMatch(i -> check(node, "probe", "c" + i).status() == 200));
    }

    @Override
    public void close() {
        all.forEach(Node::close);
    }
}
