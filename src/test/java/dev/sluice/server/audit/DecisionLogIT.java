package dev.sluice.server.audit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Child;
import dev.sluice.Load;
import dev.sluice.Node;
import dev.sluice.Programs;
import dev.sluice.RedisServer;
import io.vertx.core.json.JsonObject;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DecisionLogIT {
    private static final String TRACE = "4bf92f3577b34da6a3ce929d0e0e4736";

    @TempDir
    Path folder;

    private String jq(String filter) {
        try (Child jq = new Child(
                Programs.require("jq", "jq"),
                "-s",
                "-c",
                filter,
                folder.resolve("log").toString())) {
            assertThat(jq.exitCode()).withFailMessage(jq::output).isZero();
            return jq.output().strip();
        }
    }

    @Test
    void jqTellsWhoWasRefusedWhenAndByWhichLimit() {
        String rules = Node.rules("""
                rules:
                  - {name: plan, limits: [100/minute, 3/hour]}
                  - {name: trial, limits: 1/hour, shadow: true}
                  - {name: few, match: {api: few}, limits: 9/hour, max-counters: 1}
                """);
        Map<String, Long> metrics = new TreeMap<>();
        Instant began = Instant.now().truncatedTo(ChronoUnit.SECONDS);
        try (Node node = new Node(rules, "sluice.decision-log=" + folder.resolve("log")).ready()) {
            new Load()
                    .on(node.port(), 5_000, 8, i -> "c" + i % 10)
                    .on(node.port(), 5_000, 8, i -> "c" + i % 10)
                    .finish();
            IntStream.range(0, 4).forEach(i -> node.check("{'client': 'a\\\"b\\nc\\u001b[2J'}"));
            IntStream.range(0, 4)
                    .forEach(i ->
                            node.get("/data", "X-Client-Id: ana", "traceparent: 00-" + TRACE + "-00f067aa0ba902b7-01"));
            IntStream.range(0, 3).forEach(i -> node.check("{'api': 'few', 'client': 'new" + i + "'}"));
            Map.of("refused", "plan", "shadow_refused", "trial", "no_room", "few")
                    .forEach((outcome, rule) -> metrics.put(outcome, (long)
                            node.metric("sluice_decisions_total{outcome=\"" + outcome + "\",rule=\"" + rule + "\"")));
            node.stop("TERM");
        }
        assertThat(metrics).isEqualTo(Map.of("refused", 9_972L, "shadow_refused", 24L, "no_room", 2L));
        assertThat(jq("group_by(.outcome) | map({(.[0].outcome): map(.count) | add}) | add"))
                .isEqualTo(new JsonObject(new TreeMap<>(metrics)).encode());
        JsonObject ana = new JsonObject(jq(".[] | select(.per.client == \"ana\" and .outcome == \"refused\")"));
        assertThat(ana.getMap())
                .containsAllEntriesOf(Map.of("rule", "plan", "limit", "3/1h", "traceId", TRACE, "count", 1));
        assertThat(Instant.parse(ana.getString("time"))).isBetween(began, Instant.now());
        assertThat(jq("map(select(.outcome == \"refused\" and .per.client == \"a\\\"b\\nc\\u001b[2J\")) | length"))
                .isEqualTo("1");
    }

    @Test
    void aPipeThatNobodyReadsCostsLinesButNoDecisions() {
        try (Child pipe = new Child("mkfifo", folder.resolve("log").toString())) {
            assertThat(pipe.exitCode()).isZero();
        }
        try (Node node = new Node(
                        "-Xmx128m",
                        Node.rules("rules: [{name: r, limits: 0/s}]"),
                        "sluice.decision-log=" + folder.resolve("log"))
                .ready()) {
            assertThat(new Load().on(node.port(), 40_000, 64, i -> "c" + i).finish())
                    .isEqualTo(Map.of(429, 40_000L));
            assertThat(node.metric("sluice_decision_log_dropped_total")).isPositive();
        }
    }

    @Test
    void faultsGoToStandardOutputAndAFileThatCannotBeWrittenStopsStartUp() {
        String rules =
                Node.rules("rules: [{name: open, limits: 9/s}, {name: strict, limits: 9/s, on-store-failure: deny}]");
        try (Node node = new Node(rules, RedisServer.hosts(new RedisServer()), "sluice.decision-log=-");
                Node broken = new Node("sluice.decision-log=" + folder.resolve("missing/log"))) {
            assertThat(node.ready().data("ana")).isEqualTo(503);
            Child.eventually(() -> node.child()
                    .output()
                    .contains("\"outcome\":\"failed\",\"cause\":\"unavailable\",\"rule\":\"strict\""));
            assertThat(broken.child().exitCode()).isEqualTo(1);
            assertThat(broken.child().output()).contains("sluice.decision-log", "cannot be written");
        }
    }
}
