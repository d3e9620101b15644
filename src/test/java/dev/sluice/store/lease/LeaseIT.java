package dev.sluice.store.lease;

import static org.assertj.core.api.Assertions.assertThat;
import static org.hamcrest.Matchers.equalTo;

import dev.sluice.Admissions;
import dev.sluice.Load;
import dev.sluice.Node;
import dev.sluice.RedisServer;
import dev.sluice.support.time.Micros;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class LeaseIT {
    private static final int LIMIT = 5_000;
    private static final long WINDOW = 4 * Micros.SECOND;

    @Test
    @Tag("long")
    void atTwiceTheLoadRealNodesKeepTheBoundUseTheLimitAndSeldomCallRedis() {
        String rules = Node.rules("""
                rules:
                  - {name: all, match: {client: ana}, per: global, sync: lease, limits: 5000/4s, on-store-failure: deny}
                  - {name: warm-up, match: {client: ben}, per: global, sync: lease, limits: 5000/s}
                """);
        try (RedisServer redis = new RedisServer().start();
                Node a = new Node(rules, RedisServer.hosts(redis), "sluice.store-timeout=20s");
                Node b = new Node(rules, RedisServer.hosts(redis), "sluice.store-timeout=20s")) {
            List<Node> nodes = List.of(a.ready(), b.ready());
            // A cold JVM cannot take the load in the first window, which would shift all the later ones.
            nodes.forEach(
                    node -> new Load().on(node.port(), 10_000, 5, n -> "ben").finish());
            long callsBefore = redis.scriptCalls();
            Load load = new Load().paced(125);
            IntStream.range(0, 4).forEach(i -> load.on(nodes.get(i % 2).port(), 13_500, 5, n -> "ana"));

            assertThat(load.finish()).containsOnlyKeys(200, 429);
            Admissions admissions = load.admissions();
            long used = admissions.between(WINDOW, 5 * WINDOW);
            long admissionsPerCall = admissions.count() / (redis.scriptCalls() - callsBefore);
            System.out.printf("%.1f%% used, %d admissions a call%n", used * 25.0 / LIMIT, admissionsPerCall);
            assertThat(admissions.busiestWindow(WINDOW)).isLessThanOrEqualTo(LIMIT);
            assertThat(used).isGreaterThanOrEqualTo(4 * LIMIT * 9L / 10);
            assertThat(admissionsPerCall).isGreaterThanOrEqualTo(20);
        }
    }

    @Test
    void aNodeThatStopsReturnsItsTokens() {
        String rules = Node.rules("rules: [{name: all, per: global, sync: lease, limits: 100000/hour}]");
        try (RedisServer redis = new RedisServer().start();
                Node leaving = new Node(
                        rules, RedisServer.hosts(redis), "sluice.store-timeout=20s", "quarkus.shutdown.delay=0");
                Node staying = new Node(rules, RedisServer.hosts(redis), "sluice.store-timeout=20s").ready()) {
            new Load().on(leaving.ready().port(), 3_000, 10, i -> "ana").finish();
            leaving.stop("TERM");
            staying.http()
                    .body("{\"mode\": \"peek\"}")
                    .post("/v1/check")
                    .then()
                    .body("limits[0].remaining", equalTo(97_000));
        }
    }
}
