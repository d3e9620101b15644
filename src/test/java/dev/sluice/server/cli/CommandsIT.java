package dev.sluice.server.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Child;
import dev.sluice.Node;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

public class CommandsIT {
    @TempDir
    Path folder;

    private static Child run(Path input, String... arguments) {
        List<String> command = Node.program(List.of());
        command.addAll(List.of(arguments));
        return new Child(new ProcessBuilder(command).redirectInput(input.toFile()));
    }

    @Test
    void validateExitsWithItsVerdict() throws IOException {
        Path rules = Files.writeString(folder.resolve("rules.yaml"), "rules:\n  - {name: a, limits: 3}");
        try (Child bad = run(rules, "validate", rules.toString());
                Child good = run(rules, "validate", "docs/examples/saas-plans.yaml");
                Child typo = run(
                        rules,
                        "validate",
                        Files.writeString(folder.resolve("typo.yaml"), "rules: [{name: a, per: clinet, limits: 3/s}]")
                                .toString());
                Child help = run(rules, "replay", "--help")) {
            assertThat(typo.exitCode()).isEqualTo(1);
            assertThat(List.of(bad.exitCode(), good.exitCode(), help.exitCode()))
                    .containsExactly(1, 0, 0);
            assertThat(bad.output()).startsWith(rules + ":2: ").hasLineCount(1);
            assertThat(help.output()).contains("--decisions");
        }
    }

    @Test
    void itSaysItsVersion() throws IOException {
        try (Child version = run(Files.createFile(folder.resolve("no input")), "--version")) {
            assertThat(version.exitCode()).isZero();
            assertThat(version.output().strip()).matches("sluice \\d+\\.\\d+\\.\\d+\\S*");
        }
    }

    @Test
    void replayReadsStandardInput() throws IOException {
        Path rules = Files.writeString(
                folder.resolve("rules.yaml"), "rules: [{name: r, limits: 1/month, algorithm: fixed-window}]");
        Path log = Files.writeString(folder.resolve("log"), """
                {"time": "2026-05-01T00:00:00Z", "client": "zoë"}
                192.0.2.1 - zoë [17/May/2026:10:05:03 +0200] "GET / HTTP/1.1" 200 1
                """);
        try (Child replay = run(log, "replay", "--rules", rules.toString(), "-")) {
            assertThat(replay.exitCode()).isZero();
            assertThat(replay.output()).contains("zoë (1)", "2 requests: 1 allowed, 1 refused, 0 skipped");
        }
    }

    /** The Apache sample of elastic/examples, which is not part of this project. */
    @Test
    void replayOfARealLog() throws IOException {
        String log = System.getenv("SAMPLE_ACCESS_LOG");
        Assumptions.assumeTrue(
                log != null, "Set SAMPLE_ACCESS_LOG to the apache_logs file of elastic/examples to run this test");
        Path rules = Files.writeString(folder.resolve("rules.yaml"), "rules: [{name: r, limits: 3/10s}]");
        try (Child replay = run(rules, "replay", "--json", "--rules", rules.toString(), log)) {
            assertThat(replay.exitCode()).isZero();
            assertThat(replay.output())
                    .startsWith("{\"requests\":10000,\"allowed\":8517,\"refused\":1483,\"skipped\":0,");
        }
    }

    /** A rules file with a tier of so many names. */
    public static String tierOf(int names) {
        return IntStream.range(0, names)
                .mapToObj(i -> "   - client-" + i + "\n")
                .collect(Collectors.joining(
                        "", "rules: [{name: r, limits: 1/h}]\ntiers:\n- name: vip\n  match:\n   client:\n", ""));
    }

    @ParameterizedTest
    @CsvSource({"512, 0, 'valid, 1 rule'", "128, 1, raise -Xmx"})
    void aLargeFileIsReadOrRefusedClearly(int heap, int exitCode, String message) throws IOException {
        Path rules = Files.writeString(folder.resolve("rules.yaml"), tierOf(1_400_000));
        assertThat(Files.size(rules)).isGreaterThan(25_000_000);
        List<String> command = Node.program(List.of(Node.heap(heap)));
        command.addAll(List.of("validate", rules.toString()));
        try (Child validate = new Child(new ProcessBuilder(command))) {
            assertThat(validate.exitCode()).withFailMessage(validate::output).isEqualTo(exitCode);
            assertThat(validate.output()).contains(message).hasLineCount(1);
        }
    }

    @Test
    void explainPrintsTextOrJson() throws IOException {
        Path none = Files.createFile(folder.resolve("no input"));
        try (Child text = run(
                        none,
                        "explain",
                        "--rules",
                        "docs/examples/login.yaml",
                        "-X",
                        "POST",
                        "--with",
                        "body.username=Ana",
                        "/login");
                Child json = run(
                        none,
                        "explain",
                        "--json",
                        "--rules",
                        "docs/examples/saas-plans.yaml",
                        "-H",
                        "X-Api-Key: unknown",
                        "/")) {
            assertThat(List.of(text.exitCode(), json.exitCode())).containsOnly(0);
            assertThat(text.output()).contains("counter: body.username ana");
            assertThat(json.output()).startsWith("{\"allowed\":false,\"status\":401,");
        }
    }
}
