package dev.sluice.server.app;

import static io.restassured.RestAssured.given;
import static org.assertj.core.api.Assertions.assertThat;
import static org.hamcrest.Matchers.equalTo;

import dev.sluice.Child;
import dev.sluice.Node;
import dev.sluice.Programs;
import dev.sluice.docs.Manual;
import io.restassured.path.json.JsonPath;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.yaml.snakeyaml.Yaml;

/** Runs the packaged program as the Deployment describes it. No cluster is involved. */
class KubernetesIT {
    private static final Path BASE = Path.of("src/main/kubernetes/base");

    private JsonPath pod;

    @BeforeEach
    void readManifest() throws IOException {
        Map<String, Object> deployment = new Yaml().load(Files.readString(BASE.resolve("deployment.yaml")));
        pod = new JsonPath(new JsonObject(deployment).encode()).setRootPath("spec.template.spec");
    }

    @Test
    void theProbesAnswerOnTheManifestsPort(@TempDir Path volume) {
        // Another loopback address leaves the real port free to use.
        String host = Programs.otherLoopback(ThreadLocalRandom.current().nextInt(3, 250));
        List<String> options = new ArrayList<>(pod.getList("containers[0].args", String.class));
        options.add("-Dquarkus.http.host=" + host);
        ProcessBuilder container = new ProcessBuilder(Node.program(options));
        List<Map<String, String>> variables = pod.getList("containers[0].env.findAll { it.value }");
        String mount = pod.getString("containers[0].volumeMounts.find { it.name == 'rules' }.mountPath");
        String state = pod.getString("containers[0].volumeMounts.find { it.name == 'state' }.mountPath");
        variables.forEach(variable -> container
                .environment()
                .put(
                        variable.get("name"),
                        variable.get("value").replace(mount, BASE.toString()).replace(state, volume.toString())));

        try (Child sluice = new Child(container)) {
            Child.eventually(() -> sluice.output().contains("2 rules from"));
            assertThat(volume).isNotEmptyDirectory();
            for (String probe : List.of("startupProbe", "readinessProbe", "livenessProbe")) {
                String name = pod.getString("containers[0]." + probe + ".httpGet.port");
                int port = pod.getInt("containers[0].ports.find { it.name == '" + name + "' }.containerPort");
                given().baseUri("http://" + host)
                        .port(port)
                        .get(pod.getString("containers[0]." + probe + ".httpGet.path"))
                        .then()
                        .statusCode(200)
                        .body("status", equalTo("UP"));
            }
        }
    }

    @Test
    void timingsAndMemoryAgree() {
        int delay = number(pod.getString("containers[0].env.find { it.name == 'QUARKUS_SHUTDOWN_DELAY' }.value"));
        assertThat(delay)
                .isGreaterThan(pod.getInt("containers[0].readinessProbe.periodSeconds")
                        * pod.getInt("containers[0].readinessProbe.failureThreshold"));
        assertThat(pod.getInt("terminationGracePeriodSeconds")).isGreaterThan(delay + 10);
        assertThat(number(pod.getString("containers[0].resources.limits.memory")))
                .isGreaterThanOrEqualTo((int) Manual.megabytesFor(number(pod.getString("containers[0].args[0]"))));
    }

    private static int number(String quantity) {
        return Integer.parseInt(quantity.replaceAll("\\D", ""));
    }
}
