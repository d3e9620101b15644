package dev.sluice.server.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Child;
import dev.sluice.Node;
import dev.sluice.RedisServer;
import dev.sluice.StartsServers;
import dev.sluice.Wire;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Flags, signals and logs, as a supervisor meets them. */
class RunningIT extends StartsServers {
    private Child sluice(String... arguments) {
        List<String> command = Node.program(List.of("-Dquarkus.http.host=127.0.0.1", "-Dsluice.state-dir=none"));
        command.addAll(List.of(arguments));
        return run(new Child(new ProcessBuilder(command)));
    }

    @Test
    void flagsStandForTheirSettings() {
        RedisServer redis = run(new RedisServer().start());
        int port = Child.freePort();
        int proxy = Child.freePort();
        Child sluice = sluice(
                        "--port",
                        "" + port,
                        "--proxy-port",
                        "" + proxy,
                        "--upstream",
                        "http://127.0.0.1:" + port,
                        "--limit",
                        "2/hour",
                        "--limit",
                        "9/day",
                        "--redis",
                        redis.uri())
                .awaitPort(port)
                .awaitPort(proxy);
        assertThat(Stream.generate(() -> Wire.get(proxy, "/q/health/live").status())
                        .limit(3))
                .containsExactly(200, 200, 429);
        Child.eventually(() -> sluice.output().contains("2/hour and 9/day for each client; counters are in Redis"));
    }

    @Test
    void theHelpListsEverySettingAndAMistakeStopsStartUp() {
        Child help = sluice("--help");
        assertThat(help.exitCode()).isZero();
        assertThat(help.output())
                .contains("--upstream", "explain")
                .contains(KnownSettings.ALL.stream()
                        .map(name -> name.replace("*", "<name>"))
                        .toList());
        Map.of(
                        "\"often\" is not a limit",
                        sluice("--limit", "often"),
                        "from 0 to 65535",
                        sluice("--port", "99999"),
                        "either --rules or --limit",
                        sluice("--limit", "1/s", "--rules", "docs/examples/login.yaml"),
                        "--upstream",
                        sluice("--upstraem", "http://127.0.0.1:1"))
                .forEach((cause, refused) -> {
                    assertThat(refused.exitCode()).isNotZero();
                    assertThat(refused.output()).contains(cause).doesNotContain("\tat ");
                });
    }

    @Test
    void sighupReloadsAStopExitsWithZeroAndLogsCanBeJson() {
        Node node = run(new Node(
                        Map.of("QUARKUS_LOG_CONSOLE_JSON_ENABLED", "true"),
                        Node.rules("rules: [{name: r, limits: 1/hour}]"),
                        "quarkus.shutdown.delay=0"))
                .ready();
        assertThat(node.data("ana")).isEqualTo(200);
        node.child().signal("HUP");
        Child.eventually(() -> node.child().output().contains("Reloaded the rules"));
        assertThat(node.data("ana")).isEqualTo(429);
        node.child().signal("TERM");
        assertThat(node.child().exitCode()).isZero();
        assertThat(node.child().output().lines().map(line -> new JsonObject(line).getString("message")))
                .anyMatch(message -> message.startsWith("Sluice is limiting"));
    }
}
