package dev.sluice.store.redis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Child;
import dev.sluice.Node;
import dev.sluice.RedisServer;
import dev.sluice.Wire;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;

/**
 * A node of an earlier release beside one of this build, as in a rolling upgrade. Set {@code PREVIOUS_RELEASE} to that
 * release's {@code quarkus-run.jar}.
 */
class PreviousReleaseIT {
    private static final String RULES = """
            rules:
              - {name: log, match: {api: log}, limits: 300/hour}
              - {name: bucket, match: {api: bucket}, algorithm: token-bucket, limits: 1/day burst 300}
              - {name: fixed, match: {api: fixed}, algorithm: fixed-window, limits: 300/366d}
              - {name: pair, match: {api: pair}, per: [client, ip], limits: 300/hour}
            """;

    @Test
    void bothReleasesShareEachLimitExactly() {
        String jar = System.getenv("PREVIOUS_RELEASE");
        Assumptions.assumeTrue(jar != null, "Set PREVIOUS_RELEASE to an earlier quarkus-run.jar to run this test");
        int port = Child.freePort();
        String rules = Node.rules(RULES);
        try (RedisServer redis = new RedisServer().start();
                Node node = new Node(rules, RedisServer.hosts(redis), "sluice.store-timeout=20s").ready();
                Child previous = new Child(
                                "java",
                                "-D" + rules,
                                "-D" + RedisServer.hosts(redis),
                                "-Dsluice.store-timeout=20s",
                                "-Dquarkus.http.host=127.0.0.1",
                                "-Dquarkus.http.port=" + port,
                                "-jar",
                                jar)
                        .awaitPort(port)) {
            Child.eventually(() -> node.metric("sluice_nodes") == 2);
            for (String api : List.of("log", "bucket", "fixed", "pair")) {
                String body = "{\"api\": \"" + api + "\", \"client\": \"zo\\u00eb\", \"ip\": \"2001:db8:0:0:1::7\"}";
                long admitted = IntStream.range(0, 800)
                        .parallel()
                        .filter(i -> Wire.post(i % 2 == 0 ? port : node.port(), "/v1/check", body)
                                .body()
                                .contains("\"allowed\":true"))
                        .count();
                assertThat(admitted).as(api).isEqualTo(300);
            }
            assertThat(previous.output() + node.child().output()).doesNotContain("WARN", "ERROR");
        }
    }
}
