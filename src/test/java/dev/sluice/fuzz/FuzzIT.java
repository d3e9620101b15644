package dev.sluice.fuzz;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Child;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Runs each fuzzer under Jazzer for a fixed number of seeded inputs, or for as long as {@code -Dfuzz.seconds} says. */
@Tag("long")
class FuzzIT {
    static Stream<Fuzzer> fuzzers() {
        return FindingsTest.fuzzers()
                .filter(fuzzer -> fuzzer.getClass().getSimpleName().matches(System.getProperty("fuzz.only", ".*")));
    }

    @ParameterizedTest
    @MethodSource("fuzzers")
    void findsNothing(Fuzzer fuzzer, @TempDir Path corpus) throws IOException {
        for (String seed : fuzzer.seeds()) {
            Files.write(Files.createTempFile(corpus, "seed", ""), seed.getBytes(ISO_8859_1));
        }
        int seconds = Integer.getInteger("fuzz.seconds", 0);
        Path findings = Files.createDirectories(Path.of("target", "fuzz"));
        try (Child jazzer = new Child(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xmx256m",
                "-XX:+UseSerialGC",
                "-XX:TieredStopAtLevel=" + (seconds == 0 ? 1 : 4),
                "-cp",
                System.getProperty("java.class.path"),
                "com.code_intelligence.jazzer.Jazzer",
                "--target_class=" + Target.class.getName(),
                "--target_args=" + fuzzer.getClass().getName(),
                // These libraries parse a peer's bytes for Sluice, so their branches guide the search too.
                "--instrumentation_includes="
                        + String.join(
                                File.pathSeparator,
                                "dev.sluice.**",
                                "io.airlift.compress.zstd.**",
                                "io.netty.handler.codec.http.**",
                                "io.netty.handler.codec.haproxy.**"),
                "--custom_hook_includes=dev.sluice.**",
                "--reproducer_path=" + findings,
                "-artifact_prefix=" + findings + "/",
                "-timeout=20",
                "-max_len=8192",
                "-seed=" + (seconds == 0 ? 1 : 0),
                seconds == 0 ? "-runs=5000" : "-max_total_time=" + seconds,
                corpus.toString())) {
            int code = jazzer.exitCode(Duration.ofSeconds(seconds + 300L));
            String output = jazzer.output();
            assertThat(code)
                    .withFailMessage(() -> output.substring(Math.max(0, output.length() - 6_000)))
                    .isZero();
            assertThat(output).containsPattern("Done \\d{4,} runs");
            System.out.println(fuzzer.getClass().getSimpleName() + ": "
                    + output.substring(output.lastIndexOf("Done ")).strip());
        }
    }
}
