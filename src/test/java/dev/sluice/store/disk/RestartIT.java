package dev.sluice.store.disk;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.Child;
import dev.sluice.Node;
import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RestartIT {
    private static final List<String> APIS = List.of("log", "bucket", "fixed");
    private static final String RULES = """
            rules:
              - {name: log, match: {api: log}, limits: %d/300d}
              - {name: bucket, match: {api: bucket}, algorithm: token-bucket, limits: %1$d/300d}
              - {name: fixed, match: {api: fixed}, algorithm: fixed-window, limits: %1$d/366d}
            """;

    @TempDir
    Path folder;

    private Node node(List<String> wrapper, int limit) {
        return new Node(
                wrapper,
                Map.of(),
                Node.rules(RULES.formatted(limit)),
                "sluice.state-dir=" + folder.resolve("state"),
                "quarkus.shutdown.delay=0");
    }

    private Node start(int limit) {
        return node(List.of(), limit).ready();
    }

    private static void spend(Node node, String client, int cost) {
        assertThat(APIS)
                .allMatch(api -> node.check("{'api': '%s', 'client': '%s', 'cost': %d}".formatted(api, client, cost))
                        .getBoolean("allowed"));
    }

    private static List<Long> remaining(Node node, String client) {
        return APIS.stream()
                .map(api -> node.remaining("{'api': '%s', 'client': '%s'}".formatted(api, client)))
                .toList();
    }

    private List<File> files() {
        return List.of(folder.resolve("state").toFile().listFiles());
    }

    private long savedBytes() {
        return files().stream().mapToLong(File::length).sum();
    }

    @Test
    void countersSurviveAShutdownACrashAChangedRuleAndATornFile() throws IOException {
        try (Node node = start(10)) {
            spend(node, "top-secret-key", 3);
            try (Node second = node(List.of(), 10)) {
                assertThat(second.child().exitCode()).isEqualTo(1);
                assertThat(second.child().output())
                        .contains("is in use by another node")
                        .doesNotContain("\tat ");
            }
            spend(node, "top-secret-key", 1);
            node.stop("TERM");
        }
        for (File file : files()) {
            assertThat(Files.readString(file.toPath(), ISO_8859_1)).doesNotContain("secret");
            assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(file.toPath())))
                    .isEqualTo("rw-------");
        }
        try (Node node = start(10)) {
            assertThat(remaining(node, "top-secret-key")).containsOnly(6L);
            spend(node, "top-secret-key", 2);
            // The promise itself is about time: a crash loses at most the last two seconds.
            await().pollDelay(Duration.ofSeconds(2)).until(() -> true);
            long before = savedBytes();
            spend(node, "last", 1);
            Child.eventually(() -> savedBytes() > before);
            node.stop("KILL");
        }
        try (RandomAccessFile torn =
                new RandomAccessFile(Collections.max(files(), Comparator.comparingLong(File::length)), "rw")) {
            torn.setLength(torn.length() - 5);
        }
        try (Node node = start(20)) {
            assertThat(remaining(node, "top-secret-key")).containsOnly(14L);
            assertThat(node.child().output()).contains("is torn or damaged");
        }
    }

    /** A limit on the size of files fails a write just as a full disk does, and needs no privileges. */
    @Test
    void aFullDiskIsReportedOnceAndLimitingGoesOn() {
        try (Node node = node(List.of("sh", "-c", "trap '' XFSZ; ulimit -f 128; exec \"$@\"", "sh"), 10)
                .ready()) {
            spend(node, "early", 4);
            Child.eventually(() -> savedBytes() > 300);
            IntStream.range(0, 1_200).forEach(i -> spend(node, "c" + i, 1));
            Child.eventually(() -> node.metric("sluice_state_failing") == 1);
            spend(node, "late", 10);
            assertThat(remaining(node, "late")).containsOnly(0L);
            node.stop("TERM");
            assertThat(node.child().output()).containsOnlyOnce("Counters cannot be saved");
        }
        try (Node node = start(10)) {
            assertThat(remaining(node, "early")).containsOnly(6L);
        }
    }

    @Test
    void theDefaultDirectoryIsOptionalButANamedOneIsNot() throws IOException {
        Path blocked = Files.createFile(folder.resolve("a file"));
        try (Node usual = new Node(Map.of("XDG_STATE_HOME", folder.toString())).ready();
                Node readOnly = new Node(Map.of("XDG_STATE_HOME", blocked.toString())).ready();
                Node named = new Node("sluice.state-dir=" + blocked.resolve("state"))) {
            assertThat(folder.resolve("sluice/" + usual.port())).isNotEmptyDirectory();
            assertThat(readOnly.data("ana")).isEqualTo(200);
            assertThat(readOnly.child().output()).contains("Counters will end with this process");
            assertThat(named.child().exitCode()).isEqualTo(1);
            assertThat(named.child().output()).contains("sluice.state-dir: ").doesNotContain("\tat ");
        }
    }
}
