package dev.sluice;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;

/** The latest release, built from this repository's history. */
public final class PreviousRelease {
    private static final String COMMIT = "cc866f4";
    private static final Path FOLDER = Path.of("target", "release-" + COMMIT).toAbsolutePath();

    private PreviousRelease() {}

    /** The first call builds it. */
    public static synchronized Path jar() {
        Path jar = FOLDER.resolve("target/quarkus-app/quarkus-run.jar");
        if (!Files.exists(jar)) {
            try (Child history = new Child(Programs.require("git", "git"), "cat-file", "-e", COMMIT)) {
                Programs.need(
                        history.exitCode() == 0,
                        "Run git fetch --unshallow to run this test, which builds commit " + COMMIT);
            }
            String script =
                    "mkdir -p \"$1\" && git archive $0 | tar -x -C \"$1\" && cd \"$1\" && ./mvnw -B -q package -Dmaven.test.skip";
            try (Child build = new Child("sh", "-c", script, COMMIT, FOLDER.toString())) {
                assertThat(build.exitCode(Duration.ofMinutes(15)))
                        .withFailMessage(build::output)
                        .isZero();
            }
        }
        return jar;
    }
}
