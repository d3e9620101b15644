package dev.sluice.server.proxy;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Child;
import dev.sluice.Node;
import dev.sluice.docs.Manual;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;

/** Runs the commands of one section of the recipes in a folder that stands for the checkout. Only their addresses are changed. */
final class Recipe implements AutoCloseable {
    final int port = Child.freePort();
    final int proxyPort = Child.freePort();

    private final List<String> blocks;
    private final Path folder;
    private final Map<String, String> variables;
    private final Child sluice;

    /** The section's first block starts Sluice. {@code edit} is applied to every block. */
    Recipe(String heading, Path folder, int backendPort, Map<String, String> variables, UnaryOperator<String> edit)
            throws IOException {
        String section = Manual.find(Path.of("docs/guides/recipes.md"), "(?s)## " + heading + "\n(.*?)\n## ")
                .get(0);
        this.folder = folder;
        this.variables = variables;
        this.blocks = Pattern.compile("(?s)```sh\n(.*?)```")
                .matcher(section)
                .results()
                .map(block -> edit.apply(block.group(1))
                        .replaceAll("http://127.0.0.1:9000|https://api.openai.com", "http://127.0.0.1:" + backendPort)
                        .replace("localhost:8000", "127.0.0.1:" + proxyPort)
                        .replace(
                                "java -jar target/quarkus-app/quarkus-run.jar",
                                String.join(" ", Node.program(List.of("-Xmx128m")))))
                .toList();
        if (!Files.exists(folder.resolve("docs"))) {
            Files.createSymbolicLink(folder.resolve("docs"), Path.of("docs").toAbsolutePath());
            Files.createSymbolicLink(
                    Files.createDirectory(folder.resolve("target")).resolve("quarkus-app"),
                    Path.of("target/quarkus-app").toAbsolutePath());
        }
        sluice = start(0).awaitPort(port).awaitPort(proxyPort);
    }

    private Child start(int block) {
        ProcessBuilder shell = new ProcessBuilder("bash", "-ec", blocks.get(block)).directory(folder.toFile());
        shell.environment().putAll(variables);
        shell.environment()
                .putAll(Map.of(
                        "QUARKUS_HTTP_HOST", "127.0.0.1",
                        "QUARKUS_HTTP_PORT", String.valueOf(port),
                        "SLUICE_PROXY_PORT", String.valueOf(proxyPort),
                        "SLUICE_STATE_DIR", folder.resolve("state" + port).toString()));
        return new Child(shell);
    }

    /** Runs a later block, and returns what it prints. */
    String run(int block) {
        try (Child shell = start(block)) {
            assertThat(shell.exitCode()).withFailMessage(shell::output).isZero();
            return shell.output().strip();
        }
    }

    String log() {
        return sluice.output();
    }

    @Override
    public void close() {
        sluice.close();
    }
}
