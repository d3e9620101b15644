package dev.sluice.api;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import dev.sluice.Child;
import dev.sluice.Node;
import dev.sluice.StartsServers;
import dev.sluice.Wire;
import dev.sluice.support.io.Resources;
import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Builds the examples outside the checkout, against the packaged library. */
class ExamplesIT extends StartsServers {
    /** The library is installed under this version, so that the tests never replace one that you installed. */
    private static final String VERSION = "0-examples";

    private static final String JAVA =
            Path.of(System.getProperty("java.home"), "bin", "java").toString();

    @TempDir
    static Path folder;

    @BeforeAll
    static void build() throws IOException {
        String released = "<version>" + Resources.text("/version.txt").strip().replaceFirst(".* ", "") + "</version>";
        UnaryOperator<String> forTests = text -> text.replace(released, "<version>" + VERSION + "</version>");
        Path examples = Path.of("src/examples");
        try (Stream<Path> files = Files.walk(examples)) {
            for (Path file : files.filter(Files::isRegularFile)
                    .filter(file -> !file.toString().contains("/target/"))
                    .toList()) {
                Path copy = folder.resolve(examples.relativize(file));
                Files.createDirectories(copy.getParent());
                Files.writeString(copy, forTests.apply(Files.readString(file)));
            }
        }
        Path pom = Files.writeString(
                folder.resolve("core.pom"), forTests.apply(Files.readString(Path.of("target/sluice-core.pom"))));
        maven(
                "plain",
                "org.apache.maven.plugins:maven-install-plugin:3.1.4:install-file",
                "-Dfile=" + Path.of("target/sluice-core.jar").toAbsolutePath(),
                "-DpomFile=" + pom,
                "compile");
        maven("quarkus", "package", "-Dmaven.test.skip");
    }

    private static void maven(String project, String... arguments) {
        List<String> command = new ArrayList<>(List.of(
                Path.of("mvnw").toAbsolutePath().toString(),
                "-B",
                "-q",
                "-Dmaven.repo.local=" + System.getProperty("maven.repo.local")));
        command.addAll(List.of(arguments));
        try (Child maven = new Child(
                new ProcessBuilder(command).directory(folder.resolve(project).toFile()))) {
            assertThat(maven.exitCode(Duration.ofMinutes(15)))
                    .withFailMessage(maven::output)
                    .isZero();
        }
    }

    private Child plain(String... mainAndArguments) {
        List<String> command =
                new ArrayList<>(List.of(JAVA, "-cp", "target/classes" + File.pathSeparator + "target/dependency/*"));
        command.addAll(List.of(mainAndArguments));
        return run(new Child(
                new ProcessBuilder(command).directory(folder.resolve("plain").toFile())));
    }

    @Test
    void aPlainProgramLimitsWithNoQuarkusAndWithTheVersionsThatAreTestedHere() throws IOException {
        Child tour = plain("example.Tour");
        assertThat(tour.exitCode()).withFailMessage(tour::output).isZero();
        assertThat(tour.output().lines()).containsExactly("true", "true", "true", "false", "tokens", "PT15M");
        String service = Files.readString(Path.of("target/quarkus-app/quarkus-app-dependencies.txt"));
        assertThat(folder.resolve("plain/target/dependency").toFile().list())
                .hasSizeLessThan(10)
                .noneMatch(jar -> jar.matches(".*(quarkus|vertx|netty).*"));
        assertThat(Pattern.compile("<artifactId>(.+)</artifactId>\\s*<version>(.+)</version>")
                        .matcher(Files.readString(Path.of("target/sluice-core.pom")))
                        .results()
                        .skip(1))
                .isNotEmpty()
                .allSatisfy(dependency ->
                        assertThat(service).containsPattern(dependency.group(1) + ":.*" + dependency.group(2)));
    }

    @Test
    void aQuarkusApplicationIsGuardedAndKeepsItsOwnRoutes() {
        int port = Child.freePort();
        run(new Child(new ProcessBuilder(
                                JAVA,
                                "-Dquarkus.http.host=127.0.0.1",
                                "-Dquarkus.http.port=" + port,
                                "-jar",
                                "target/quarkus-app/quarkus-run.jar")
                        .directory(folder.resolve("quarkus").toFile())))
                .awaitPort(port);
        List<Wire.Answer> answers =
                Stream.generate(() -> Wire.get(port, "/v1/orders")).limit(4).toList();
        assertThat(answers).extracting(Wire.Answer::status).containsExactly(200, 200, 200, 429);
        assertThat(answers.get(0).headers())
                .containsEntry("ratelimit", "\"orders\";a=2;w=60")
                .doesNotContainKey("cache-control");
        assertThat(answers.get(3).headers()).containsKey("retry-after");
        assertThat(Wire.get(port, "/v1/orders", "X-Client-Id: invented").status())
                .isEqualTo(429);
        assertThat(Stream.of("ana", "ana", "ana", "ana", "ben")
                        .map(user -> Wire.get(port, "/v1/orders", "Authorization: Bearer " + user + "s-secret")
                                .status()))
                .containsExactly(200, 200, 200, 429, 200);
        assertThat(IntStream.range(0, 4)
                        .mapToObj(i -> Wire.get(port, "/v1/report").body()))
                .allMatch(body -> body.startsWith("made on executor"));
        assertThat(IntStream.range(0, 5)
                        .mapToObj(i -> Wire.get(port, "/v1/check").body()))
                .containsOnly("this route is the application's own");
        assertThat(Stream.of("/data", "/v1/forward-auth", "/admin", "/q/metrics"))
                .allMatch(path -> Wire.get(port, path).status() == 404);

        Supplier<Wire> stream = () -> run(new Wire(port)).send(Wire.request("GET", "/v1/events"));
        Predicate<Wire> admitted = wire -> new String(wire.bytes(12), UTF_8).endsWith("200");
        Wire first = stream.get();
        assertThat(first).matches(admitted);
        assertThat(stream.get()).doesNotMatch(admitted);
        first.close();
        Child.eventually(() -> admitted.test(stream.get()));
    }

    /** The bucket grants one call every 100 ms. A call can reach the partner late, but never early. */
    @Test
    void threeProcessesShareOnePace() throws IOException {
        List<Long> arrivals = new CopyOnWriteArrayList<>();
        HttpServer partner = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        partner.createContext("/", exchange -> {
            arrivals.add(System.nanoTime() / 1_000_000);
            exchange.sendResponseHeaders(204, -1);
            exchange.close();
        });
        partner.start();
        run(() -> partner.stop(0));
        Node sluice = run(new Node(
                        Node.rules(
                                "rules: [{name: partner, match: {api: partner}, per: global, algorithm: token-bucket, limits: 10/s burst 1}]")))
                .ready();
        long began = System.nanoTime() / 1_000_000;
        List<Child> pacers = Stream.generate(() -> plain(
                        "example.Pacer",
                        "http://127.0.0.1:" + sluice.port(),
                        "http://127.0.0.1:" + partner.getAddress().getPort(),
                        "30"))
                .limit(3)
                .toList();
        pacers.forEach(pacer ->
                assertThat(pacer.exitCode()).withFailMessage(pacer::output).isZero());
        assertThat(arrivals).hasSize(90);
        IntStream.range(0, 90).forEach(i -> assertThat(arrivals.get(i) - began).isGreaterThanOrEqualTo(100L * i));
        // Each process has one call under way, so at most three of any fourteen were granted before the first came.
        IntStream.range(13, 90)
                .forEach(i -> assertThat(arrivals.get(i) - arrivals.get(i - 13)).isGreaterThanOrEqualTo(1_000));
        System.out.println("Milliseconds between the paced calls: "
                + IntStream.range(1, 90)
                        .mapToObj(i -> arrivals.get(i) - arrivals.get(i - 1))
                        .toList());
    }

    @Test
    void theManualsSnippetsComeFromTheExamples() throws IOException {
        UnaryOperator<String> bare = code -> code.replaceAll("\\s+", "");
        StringBuilder sources = new StringBuilder();
        for (String file : List.of(
                "plain/src/main/java/example/Tour.java",
                "plain/src/main/java/example/Pacer.java",
                "quarkus/src/main/java/example/Orders.java",
                "plain/pom.xml")) {
            sources.append(bare.apply(Files.readString(Path.of("src/examples", file))));
        }
        assertThat(Pattern.compile("(?s)```(?:java|xml)\n(.*?)```")
                        .matcher(Files.readString(Path.of("docs/guides/java.md")))
                        .results())
                .hasSizeGreaterThan(4)
                .allSatisfy(snippet -> assertThat(sources).contains(bare.apply(snippet.group(1))));
    }
}
