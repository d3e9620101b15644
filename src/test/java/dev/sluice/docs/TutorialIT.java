package dev.sluice.docs;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Child;
import dev.sluice.Programs;
import dev.sluice.StartsServers;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Types the tutorial's commands into one shell, and compares what they print with what the page shows. */
class TutorialIT extends StartsServers {
    private static final Pattern BLOCK = Pattern.compile("(?s)```(sh|text)\n(.*?)```");

    @Test
    void theCommandsPrintWhatThePageShows(@TempDir Path checkout) throws IOException {
        for (String program : List.of("curl", "openssl", "jq", "python3")) {
            Programs.require(program, program);
        }
        Files.createSymbolicLink(
                Files.createDirectory(checkout.resolve("target")).resolve("quarkus-app"),
                Path.of("target/quarkus-app").toAbsolutePath());

        // Only the ports differ from the page, because the usual ones may be in use on this machine.
        Map<String, String> ports = Stream.of("8080", "8000", "9000")
                .collect(Collectors.toMap(port -> port, port -> String.valueOf(Child.freePort())));
        String page = Pattern.compile("\\b(8080|8000|9000)\\b")
                .matcher(Files.readString(Path.of("docs/start/tutorial.md")))
                .replaceAll(port -> ports.get(port.group()));
        ProcessBuilder shell = new ProcessBuilder(
                        "bash", "-ec", "trap 'kill $(jobs -p) 2> /dev/null || true' EXIT\n" + blocks(page, "sh"))
                .directory(checkout.toFile());
        shell.environment()
                .putAll(Map.of(
                        "PATH",
                        Path.of(System.getProperty("java.home"), "bin") + File.pathSeparator + System.getenv("PATH"),
                        "QUARKUS_HTTP_HOST",
                        "127.0.0.1",
                        "QUARKUS_HTTP_PORT",
                        ports.get("8080"),
                        "SLUICE_PROXY_PORT",
                        ports.get("8000")));

        Child reader = run(new Child(shell));
        assertThat(reader.exitCode()).withFailMessage(reader::output).isZero();
        assertThat(reader.output()).contains("429").isEqualTo(blocks(page, "text"));
        assertThat(checkout.resolve("target/tutorial")).doesNotExist();
    }

    private static String blocks(String page, String language) {
        return BLOCK.matcher(page)
                .results()
                .filter(block -> block.group(1).equals(language))
                .map(block -> block.group(2))
                .collect(Collectors.joining());
    }
}
