package dev.sluice.api;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Child;
import dev.sluice.support.io.Resources;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** The example projects, built outside the checkout against the libraries that {@code ./mvnw install} gives. */
final class Examples {
    static final String JAVA =
            Path.of(System.getProperty("java.home"), "bin", "java").toString();

    /** The benchmarks that are projects of their own. They are built here too, because one needs the libraries. */
    static final List<String> PEERS = List.of("peers", "gateway-peer");

    /** The libraries are installed under this version, so that the tests never replace those that you installed. */
    private static final String VERSION = "0-examples";

    private static final Set<List<String>> BUILT = new HashSet<>();
    private static final Path FOLDER = install();

    private Examples() {}

    private static Path install() {
        try {
            Path folder = Files.createTempDirectory("sluice-examples");
            Runtime.getRuntime().addShutdownHook(new Thread(() -> org.assertj.core.util.Files.delete(folder.toFile())));
            copy(Path.of("src/examples"), folder);
            copy(Path.of("src/test/resources/spring"), folder.resolve("spring/src/main/java/example"));
            for (String peer : PEERS) {
                copy(Path.of("src/bench", peer), folder.resolve(peer));
            }
            Path checkout = folder.resolve("checkout");
            for (String part : List.of("pom.xml", ".mvn", "src/main", "src/spring-boot-starter")) {
                copy(Path.of(part), checkout.resolve(part));
            }
            maven(checkout, "install", "-DskipTests", "-Dspotless.check.skip");
            return folder;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static void copy(Path from, Path to) throws IOException {
        String released = "<version>" + Resources.text("/version.txt").strip().replaceFirst(".* ", "") + "</version>";
        try (Stream<Path> files = Files.walk(from)) {
            for (Path file : files.filter(Files::isRegularFile)
                    .filter(file -> !from.relativize(file).toString().contains("target/"))
                    .toList()) {
                Path copy = to.resolve(from.relativize(file));
                Files.createDirectories(copy.getParent());
                if (file.endsWith("pom.xml")) {
                    Files.writeString(
                            copy, Files.readString(file).replace(released, "<version>" + VERSION + "</version>"));
                } else {
                    Files.copy(file, copy);
                }
            }
        }
    }

    /** The project's folder, after Maven has run there once with these arguments. */
    static synchronized Path built(String project, String... arguments) {
        List<String> build =
                Stream.concat(Stream.of(project), Stream.of(arguments)).toList();
        if (!BUILT.contains(build)) {
            maven(FOLDER.resolve(project), arguments);
            BUILT.add(build);
        }
        return FOLDER.resolve(project);
    }

    private static void maven(Path project, String... arguments) {
        List<String> command = new ArrayList<>(List.of(
                Path.of("mvnw").toAbsolutePath().toString(),
                "-B",
                "-q",
                "-Dmaven.repo.local=" + System.getProperty("maven.repo.local")));
        command.addAll(List.of(arguments));
        try (Child maven = new Child(new ProcessBuilder(command).directory(project.toFile()))) {
            assertThat(maven.exitCode(Duration.ofMinutes(15)))
                    .withFailMessage(maven::output)
                    .isZero();
        }
    }
}
