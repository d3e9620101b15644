package dev.sluice.api;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Child;
import dev.sluice.Node;
import dev.sluice.Programs;
import dev.sluice.RedisServer;
import dev.sluice.StartsServers;
import dev.sluice.Wire;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The same HTTP cases against the example application of each framework. */
@Tag("long")
class AnnotationIT extends StartsServers {
    enum Framework {
        QUARKUS("quarkus", "-Predis", "quarkus-app/quarkus-run.jar"),
        BOOT_3("spring", "-Dboot.version=3.0.13", "orders-on-boot-3.0.13.jar"),
        BOOT_4("spring", "-Dboot.version=4.0.10", "orders-on-boot-4.0.10.jar");

        private final String project;
        private final String option;
        private final String jar;

        Framework(String project, String option, String jar) {
            this.project = project;
            this.option = option;
            this.jar = jar;
        }
    }

    private static final String ANA = "Authorization: Bearer anas-secret";

    private Child launch(Framework framework, int port, String... settings) {
        Path folder = Examples.built(framework.project, "package", "-Dmaven.test.skip", framework.option);
        List<String> command = new ArrayList<>(List.of(
                Examples.JAVA,
                "-XX:TieredStopAtLevel=1",
                "-Dquarkus.http.host=127.0.0.1",
                "-Dserver.address=127.0.0.1",
                "-Dquarkus.http.port=" + port,
                "-Dserver.port=" + port));
        Stream.of(settings).forEach(setting -> command.add("-D" + setting));
        command.addAll(List.of("-jar", "target/" + framework.jar));
        return run(new Child(new ProcessBuilder(command).directory(folder.toFile())));
    }

    private int start(Framework framework, String... settings) {
        int port = Child.freePort();
        launch(framework, port, settings).awaitPort(port);
        return port;
    }

    private static List<Integer> statuses(int port, String paths, String... headers) {
        return Stream.of(paths.split(" "))
                .map(path -> Wire.get(port, "/v1/" + path, headers).status())
                .toList();
    }

    @ParameterizedTest
    @EnumSource
    void annotationsAndARulesFileLimitEachClient(Framework framework) {
        int port = start(framework);
        eachEndpointHasItsOwnLimits(port);
        aClientIsItsPrincipalOrItsAddress(port);
        aQueuedMethodResumesOnAThreadThatMayBlock(port, framework);
        theFilesRulesSettle(port);
        slotsAreHeldUntilTheResponseEndsInAnyWay(port);
        assertThat(statuses(port, "check check check check check")).containsOnly(200);
        assertThat(Stream.of("/data", "/v1/forward-auth", "/admin", "/q/metrics"))
                .allMatch(path -> Wire.get(port, path).status() == 404);
    }

    private static void eachEndpointHasItsOwnLimits(int port) {
        List<Wire.Answer> answers =
                Stream.generate(() -> Wire.get(port, "/v1/orders")).limit(4).toList();
        assertThat(answers).extracting(Wire.Answer::status).containsExactly(200, 200, 200, 429);
        assertThat(answers.get(0).headers())
                .containsEntry("ratelimit", "\"Orders.orders\";a=2;w=60")
                .doesNotContainKey("cache-control");
        assertThat(answers.get(3).headers()).containsKey("retry-after").containsEntry("cache-control", "no-store");
        assertThat(answers.get(3).headers().get("content-type")).startsWith("application/json");
        assertThat(answers.get(3).body()).isEqualTo("{\"error\":\"Too many requests\"}");
        assertThat(statuses(port, "search suggest search suggest search suggest search"))
                .containsExactly(200, 200, 200, 200, 200, 429, 429);
    }

    private void aClientIsItsPrincipalOrItsAddress(int port) {
        assertThat(statuses(port, "orders", "X-Client-Id: invented", "X-Forwarded-For: 198.51.100.7"))
                .containsExactly(429);
        assertThat(statuses(port, "orders orders orders orders", ANA)).containsExactly(200, 200, 200, 429);
        assertThat(statuses(port, "orders", "Authorization: Bearer bens-secret"))
                .containsExactly(200);
        assertThat(run(new Wire(port, Programs.otherLoopback(2)))
                        .send(Wire.request("GET", "/v1/orders"))
                        .read()
                        .status())
                .isEqualTo(200);
    }

    private static void aQueuedMethodResumesOnAThreadThatMayBlock(int port, Framework framework) {
        String thread = framework == Framework.QUARKUS ? "executor" : "http-nio";
        assertThat(Stream.generate(() -> Wire.get(port, "/v1/report")).limit(4))
                .allMatch(answer -> answer.status() == 200 && answer.body().startsWith("made on " + thread));
    }

    private static void theFilesRulesSettle(int port) {
        assertThat(Wire.get(port, "/v1/export").headers())
                .containsKey("ratelimit")
                .doesNotContainKey("x-sluice-cost");
        assertThat(IntStream.range(0, 10)
                        .mapToObj(i -> Wire.get(port, "/v1/export").body()))
                .contains("{\"error\":\"Buy more rows\"}");
        assertThat(statuses(port, "export")).containsExactly(402);

        for (int i = 0; i < 5; i++) {
            awaitStatus(port, "unlock?code=1234", 200);
        }
        awaitStatus(port, "unlock?code=1", 401);
        awaitStatus(port, "unlock?code=2", 401);
        assertThat(statuses(port, "unlock?code=1234")).containsExactly(429);
    }

    /** A request is settled just after its response has been sent, so the next one can come too early. */
    private static void awaitStatus(int port, String path, int status) {
        Child.eventually(() -> statuses(port, path).contains(status));
    }

    private void slotsAreHeldUntilTheResponseEndsInAnyWay(int port) {
        for (int i = 0; i < 2; i++) {
            awaitStatus(port, "broken", 500);
            awaitStatus(port, "later", 200);
        }
        AtomicReference<Wire> stream = new AtomicReference<>();
        Child.eventually(() -> {
            stream.set(run(new Wire(port)).send(Wire.request("GET", "/v1/events")));
            return stream.get().read().status() == 200;
        });
        assertThat(statuses(port, "later broken")).containsOnly(429);
        stream.get().close();
        awaitStatus(port, "later", 200);
    }

    @ParameterizedTest
    @EnumSource(names = {"BOOT_3", "BOOT_4"})
    void springsOwnWaysToComposeAndForwardAreFollowed(Framework framework) {
        int port = start(framework);

        assertThat(List.of(
                        statuses(port, "deep deep deep"),
                        statuses(port, "aliased aliased"),
                        statuses(port, "old old side-door side-door")))
                .containsExactly(List.of(200, 200, 429), List.of(200, 429), List.of(200, 200, 200, 429));
        assertThat(statuses(port, "to-export ".repeat(10)))
                .as("a rule of the file on the forward's target")
                .contains(402);
        assertThat(Wire.get(port, "/v1/partner").body()).isEqualTo("76");
    }

    @ParameterizedTest
    @EnumSource(names = {"BOOT_3", "BOOT_4"})
    void springsStreamsGiveBackAnAutomaticSlotWhenTheyBegin(Framework framework, @TempDir Path folder)
            throws IOException {
        Path rules = Files.writeString(
                folder.resolve("rules.yaml"), "rules: [{name: auto, per: global, algorithm: in-flight, limits: auto}]");
        int port = start(framework, "sluice.rules=" + rules);
        for (String path : List.of("/v1/emitted", "/v1/written", "/v1/download")) {
            Wire stream = run(new Wire(port)).send(Wire.request("GET", path));
            Child.eventually(() -> Wire.get(port, "/v1/in-flight").body().equals("1"));

            Wire.get(port, "/v1/proceed");

            assertThat(stream.bytes(12)).as(path).asString().isEqualTo("HTTP/1.1 200");
            Child.eventually(() -> Wire.get(port, "/v1/in-flight").body().equals("0"));
            Wire.get(port, "/v1/proceed");
        }
    }

    @ParameterizedTest
    @EnumSource
    void twoInstancesOnOneRedisShareTheirLimits(Framework framework) {
        RedisServer redis = run(new RedisServer().start());
        List<Integer> ports = Stream.generate(
                        () -> start(framework, "sluice.redis=" + redis.uri(), "sluice.store-timeout=20s"))
                .limit(2)
                .toList();
        assertThat(IntStream.range(0, 5)
                        .mapToObj(i ->
                                Wire.get(ports.get(i % 2), "/v1/orders", ANA).status()))
                .containsExactly(200, 200, 200, 429, 429);
    }

    @ParameterizedTest
    @EnumSource
    void aMistakeStopsStartUp(Framework framework) {
        Child application = launch(framework, Child.freePort(), Node.rules("rules: [{name: search, limits: 1/s}]"));
        assertThat(application.exitCode()).isNotZero();
        assertThat(application.output()).contains("A rule and a @RateLimited are both named \"search\"");
    }
}
