package dev.sluice.store;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Admin;
import dev.sluice.Child;
import dev.sluice.MemcachedProcess;
import dev.sluice.Node;
import dev.sluice.RedisServer;
import dev.sluice.StartsServers;
import dev.sluice.Wire;
import io.vertx.core.json.JsonObject;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the previous release has stored opens whole, and its nodes can share a store with new ones during an upgrade. */
@Tag("long")
class PreviousReleaseIT extends StartsServers {
    private static final String RULES = Node.rules("""
            rules:
              - {name: log, match: {api: log}, limits: 300/hour}
              - {name: costly, match: {api: costly}, cost: 2, limits: [600/hour, 9000/day]}
              - {name: bucket, match: {api: bucket}, algorithm: token-bucket, limits: 1/day burst 300}
              - {name: fixed, match: {api: fixed}, algorithm: fixed-window, limits: 300/366d}
              - {name: month, match: {api: month}, algorithm: fixed-window, limits: 300/month, resets: {zone: Asia/Tokyo, day: 15}}
              - {name: pair, match: {api: pair}, per: [client, ip], limits: 300/hour}
              - {name: slots, match: {api: slots}, algorithm: in-flight, limits: 300, timeout: 1h}
              - {name: corrected, match: {api: corrected}, cost: reported, limits: [5000/hour, 9000/day]}
            """);
    private static final List<String> APIS = List.of("log", "costly", "bucket", "fixed", "month", "pair", "slots");

    private static final String CORRECTED = "{'api': 'corrected', 'client': 'ana'}";

    private String[] settings(String store, Path folder) {
        String where =
                switch (store) {
                    case "Redis" -> RedisServer.hosts(run(new RedisServer().start()));
                    case "Memcached" ->
                        "sluice.memcached.hosts="
                                + run(new MemcachedProcess("-M").start()).host();
                    default -> "sluice.state-dir=" + folder;
                };
        return new String[] {RULES, where, "sluice.store-timeout=20s", Admin.TOKEN};
    }

    private static long admitted(List<Node> nodes, String api, int offered) {
        return IntStream.range(0, offered)
                .parallel()
                .mapToObj(i -> nodes.get(i % nodes.size())
                        .check("{'api': '" + api + "', 'client': 'zo\\u00eb', 'ip': '2001:db8:0:0:1::7'}"))
                .filter(answer -> {
                    assertThat(answer.getMap())
                            .as(() -> nodes.stream()
                                    .map(node -> node.child().output())
                                    .collect(Collectors.joining()))
                            .containsKey("allowed");
                    return answer.getBoolean("allowed");
                })
                .count();
    }

    /** Makes 300 charges, and then corrects each, oldest first, to 0, 1 or 2. That gives the log another layout. */
    private static void correctALongLog(List<Node> issuers, List<Node> settlers) {
        List<String> permits = IntStream.range(0, 300)
                .mapToObj(i -> issuers.get(i % issuers.size()).check(CORRECTED).getString("permit"))
                .toList();
        for (int i = 0; i < permits.size(); i++) {
            assertThat(settle(settlers.get(i % settlers.size()), permits.get(i), i % 3))
                    .isTrue();
        }
    }

    private static boolean settle(Node node, String permit, long cost) {
        return new JsonObject(Wire.post(
                                node.port(),
                                "/v1/settle",
                                JsonObject.of("permit", permit, "cost", cost).encode())
                        .body())
                .getBoolean("settled");
    }

    @ParameterizedTest
    @ValueSource(strings = {"the state directory", "Redis", "Memcached"})
    void countersAndOverridesOpenWhole(String store, @TempDir Path folder) {
        String[] settings = settings(store, folder);
        Node previous = run(Node.previous(settings)).ready();
        assertThat(APIS)
                .allSatisfy(
                        api -> assertThat(admitted(List.of(previous), api, 120)).isEqualTo(120));
        assertThat(new Admin(previous)
                        .override(
                                "{'rule': 'log', 'match': {'client': 'acme'}, 'limits': '7/day', 'for': '7d', 'note': 'trial'}")
                        .status())
                .isEqualTo(201);
        JsonObject overrides = new Admin(previous).get("overrides");
        correctALongLog(List.of(previous), List.of(previous));
        String open = previous.check(CORRECTED).getString("permit");
        previous.stop("TERM");

        Node node = run(new Node(settings)).ready();
        assertThat(new Admin(node).get("overrides")).isEqualTo(overrides);
        assertThat(node.remaining("{'api': 'log', 'client': 'acme'}")).isEqualTo(7);
        assertThat(node.remaining(CORRECTED)).isEqualTo(5_000 - 301);
        assertThat(settle(node, open, 700)).isTrue();
        assertThat(node.remaining(CORRECTED)).isEqualTo(5_000 - 1_000);
        assertThat(APIS)
                .allSatisfy(api ->
                        assertThat(admitted(List.of(node), api, 200)).as(api).isEqualTo(180));
        assertThat(node.child().output()).doesNotContain("WARN", "ERROR");
    }

    @ParameterizedTest
    @ValueSource(strings = {"Redis", "Memcached"})
    void bothReleasesShareEachLimitExactly(String store, @TempDir Path folder) {
        String[] settings = settings(store, folder);
        List<Node> nodes = List.of(run(Node.previous(settings)), run(new Node(settings)));
        nodes.forEach(Node::ready);
        Child.eventually(() -> nodes.stream().allMatch(node -> node.metric("sluice_nodes") == 2));
        assertThat(APIS)
                .allSatisfy(api -> assertThat(admitted(nodes, api, 400)).as(api).isEqualTo(300));
        correctALongLog(nodes, List.of(nodes.get(1), nodes.get(0)));
        correctALongLog(nodes, nodes);
        assertThat(nodes)
                .allSatisfy(node -> assertThat(node.remaining(CORRECTED)).isEqualTo(5_000 - 600));
        assertThat(nodes).allSatisfy(node -> assertThat(node.child().output()).doesNotContain("WARN", "ERROR"));
    }
}
