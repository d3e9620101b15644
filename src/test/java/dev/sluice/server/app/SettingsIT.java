package dev.sluice.server.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Child;
import dev.sluice.Node;
import dev.sluice.StartsServers;
import dev.sluice.Wire;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SettingsIT extends StartsServers {
    @Test
    void aGuessAtASettingStopsStartUp() {
        Map.of(
                        new Node(Map.of("SLUICE_RULES_FILE", "rules.yaml")), "SLUICE_RULES",
                        new Node(Map.of("SLUICE_REDIS_HOSTS", "redis://127.0.0.1:1")), "QUARKUS_REDIS_HOSTS",
                        new Node("sluice.state-directory=none"), "sluice.state-dir")
                .forEach((node, meant) -> {
                    assertThat(run(node).child().exitCode(Duration.ofSeconds(40)))
                            .isEqualTo(1);
                    assertThat(node.child().output())
                            .contains("Did you mean " + meant + "?")
                            .doesNotContain("\tat ");
                });
    }

    @Test
    void anyOtherUnknownSettingIsReportedButThoseOfKubernetesAreNot(@TempDir Path folder) throws IOException {
        int port = Child.freePort();
        Path file =
                Files.writeString(folder.resolve("sluice.properties"), "config_ordinal=260\nsluice.proxy-port=" + port);
        Node node = run(new Node(
                        Map.of(
                                "SLUICE_COLOUR",
                                "blue",
                                "SLUICE_PORT",
                                "tcp://10.0.0.1:8080",
                                "SLUICE_SERVICE_HOST",
                                "10.0.0.1",
                                "SLUICE_PROXY_PORT",
                                "tcp://10.0.0.2:8000",
                                "QUARKUS_CONFIG_LOCATIONS",
                                file.toString()),
                        "sluice.size=large",
                        "sluice.upstream=http://127.0.0.1:" + Child.freePort()))
                .ready();
        assertThat(node.child().output().lines().filter(line -> line.contains("WARN")))
                .satisfiesExactlyInAnyOrder(
                        line -> assertThat(line).contains("no setting SLUICE_COLOUR"),
                        line -> assertThat(line).contains("no setting sluice.size"));
        assertThat(Wire.get(port, "/").status()).isEqualTo(502);
    }
}
