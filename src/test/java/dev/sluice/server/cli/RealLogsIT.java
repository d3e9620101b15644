package dev.sluice.server.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Child;
import dev.sluice.Gateways;
import dev.sluice.Node;
import dev.sluice.Programs;
import dev.sluice.Wire;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Logs that the real programs write in their default formats, replayed by the packaged program. */
class RealLogsIT {
    @TempDir
    Path folder;

    private final int port = Child.freePort();

    private Child start(String server, Path log) throws IOException {
        String program = Programs.require(server, server);
        switch (server) {
            case "nginx" -> {
                return Gateways.nginx(
                        folder, "server { listen 127.0.0.1:" + port + "; access_log " + log + "; return 200; }");
            }
            case "caddy" -> {
                return Gateways.caddy(
                        folder, ":" + port + " {\n log {\n output file " + log + "\n }\n respond ok\n}\n", Map.of());
            }
            default -> {
                Path conf = folder.resolve("haproxy.cfg");
                Files.writeString(conf, """
                        global
                          log stdout local0
                          # HAProxy drops a line if another of its threads is writing one.
                          nbthread 1
                        frontend web
                          mode http
                          log global
                          option httplog
                          timeout client 9s
                          bind 127.0.0.1:%d
                          option dontlognull
                          http-request return status 200
                        """.formatted(port));
                return new Child("sh", "-c", "exec \"$0\" -f \"$1\" >\"$2\"", program, conf.toString(), log.toString());
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"nginx", "caddy", "haproxy"})
    void eightRequestsGiveThreeAllowed(String server) throws IOException {
        Path log = folder.resolve("access.log");
        try (Child running = start(server, log)) {
            running.awaitPort(port);
            IntStream.range(0, 8).forEach(i -> Wire.get(port, "/login?try=" + i, "User-Agent: a \"quoted\" [agent]"));
            Child.eventually(() -> Files.readAllLines(log).size() == 8);
        }
        Path rules = Files.writeString(
                folder.resolve("rules.yaml"), "rules: [{name: r, match: {method: GET, path: /login}, limits: 3/hour}]");
        List<String> command = Node.program(List.of());
        command.addAll(List.of("replay", "--rules", rules.toString(), log.toString()));
        try (Child replay = new Child(new ProcessBuilder(command))) {
            assertThat(replay.exitCode()).withFailMessage(replay::output).isZero();
            assertThat(replay.output()).contains("127.0.0.1 (5)", "8 requests: 3 allowed, 5 refused, 0 skipped");
        }
    }
}
