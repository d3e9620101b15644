package dev.sluice.api;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import dev.sluice.Child;
import dev.sluice.Node;
import dev.sluice.StartsServers;
import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Runs the plain programs among the examples. */
@Tag("long")
class ExamplesIT extends StartsServers {
    private static final String JAVA = Examples.JAVA;

    private final Path folder = Examples.built("plain", "compile");

    private Child plain(String... mainAndArguments) {
        List<String> command =
                new ArrayList<>(List.of(JAVA, "-cp", "target/classes" + File.pathSeparator + "target/dependency/*"));
        command.addAll(List.of(mainAndArguments));
        return run(new Child(new ProcessBuilder(command).directory(folder.toFile())));
    }

    @Test
    void aPlainProgramLimitsWithNoQuarkusAndWithTheVersionsThatAreTestedHere() throws IOException {
        Child tour = plain("example.Tour");
        assertThat(tour.exitCode()).withFailMessage(tour::output).isZero();
        assertThat(tour.output().lines()).containsExactly("true", "true", "true", "false", "tokens", "PT15M");
        String service = Files.readString(Path.of("target/quarkus-app/quarkus-app-dependencies.txt"));
        assertThat(folder.resolve("target/dependency").toFile().list())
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
    void limitsFromCodeNeedNothingButTheJar() {
        String classes = folder.resolve("target/classes") + File.pathSeparator + "target/sluice-core.jar";
        Child alone = run(new Child(JAVA, "-cp", classes, "example.Alone"));
        assertThat(alone.exitCode()).withFailMessage(alone::output).isZero();
        assertThat(alone.output()).isEqualTo("true\n".repeat(5) + "429 Too many requests \"default\";q=1;w=3600\n");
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
                "spring/src/main/java/example/Orders.java",
                "spring/pom.xml",
                "plain/src/main/java/example/Alone.java",
                "plain/pom.xml")) {
            sources.append(bare.apply(Files.readString(Path.of("src/examples", file))));
        }
        assertThat(Pattern.compile("(?s)```(?:java|xml)\n(.*?)```")
                        .matcher(Files.readString(Path.of("docs/guides/java.md"))
                                + Files.readString(Path.of("docs/guides/annotation.md")))
                        .results())
                .hasSizeGreaterThan(4)
                .allSatisfy(snippet -> assertThat(sources).contains(bare.apply(snippet.group(1))));
    }

    @Test
    void theBenchmarksOfPeersCompile() {
        for (String peer : Examples.PEERS) {
            assertThat(Examples.built(peer, "compile").resolve("target/classes/peers"))
                    .isNotEmptyDirectory();
        }
    }
}
