package dev.sluice.docs;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Child;
import dev.sluice.Node;
import dev.sluice.Programs;
import dev.sluice.StartsServers;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The archive, unpacked somewhere else. */
class ArchiveIT extends StartsServers {
    @TempDir
    Path folder;

    private Path unpack() throws IOException {
        Path place = Files.createDirectory(folder.resolve("with space"));
        assertThat(run(new Child("tar", "-xzf", "target/sluice.tar.gz", "-C", place.toString()))
                        .exitCode())
                .isZero();
        return place.resolve("sluice");
    }

    private Child shell(String script, int port) {
        ProcessBuilder builder = new ProcessBuilder("sh", "-c", script).directory(folder.toFile());
        builder.environment()
                .putAll(Map.of(
                        "JAVA_HOME",
                        System.getProperty("java.home"),
                        "QUARKUS_HTTP_HOST",
                        "127.0.0.1",
                        "QUARKUS_HTTP_PORT",
                        "" + Child.freePort(),
                        "SLUICE_PROXY_PORT",
                        "" + port,
                        "SLUICE_STATE_DIR",
                        "none"));
        return run(new Child(builder));
    }

    @Test
    void itProtectsABackendAsTheReadmeSays() throws IOException {
        Programs.require("curl", "curl");
        Files.createSymbolicLink(folder.resolve("link"), unpack().resolve("bin/sluice"));
        int backend = run(new Node()).ready().port();
        int port = Child.freePort();
        List<String> commands = Manual.find(Path.of("README.md"), "(?s)```sh\n(.*?)```");
        shell(commands.get(0).replaceFirst("(?s).*\\.jar", "exec ./link").replace("9000", "" + backend), port)
                .awaitPort(port);
        Child client = shell(commands.get(1).replace("localhost:8000/", "127.0.0.1:" + port + "/q/health/live"), port);
        assertThat(client.exitCode()).isZero();
        assertThat(client.output().lines().map(String::strip)).containsExactly("300 200", "10 429");

        Child validate = shell("./link validate with*/sluice/docs/examples/login.yaml", port);
        assertThat(validate.exitCode()).withFailMessage(validate::output).isZero();
    }

    @Test
    void theGuideKeepsTheSettingsPrivateAndTheStateDirectoryMayBeALink() throws IOException {
        String commands = Manual.find(Path.of("docs/guides/deploying.md"), "(?s)(sudo mkdir.*?)sudo cp")
                .get(0);
        assertThat(shell("umask 022\n" + commands.replace("sudo ", "").replace("/etc/", ""), 0)
                        .exitCode())
                .isZero();
        assertThat(folder.resolve("sluice/sluice.env")).content().contains("SLUICE_LIMIT");
        assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(folder.resolve("sluice/sluice.env"))))
                .isEqualTo("rw-------");

        Path state = Files.createDirectory(folder.resolve("private"));
        run(new Node("sluice.state-dir=" + Files.createSymbolicLink(folder.resolve("state"), state)))
                .ready();
        assertThat(state).isNotEmptyDirectory();
    }

    @Test
    void systemdAcceptsTheUnit() throws IOException {
        Path home = Files.createSymbolicLink(folder.resolve("opt"), unpack());
        Path unit = Files.writeString(
                folder.resolve("sluice.service"),
                Files.readString(home.resolve("sluice.service")).replace("/opt/sluice", home.toString()));
        Child verify = run(new Child(Programs.require("systemd-analyze", "systemd"), "verify", unit.toString()));
        assertThat(verify.exitCode()).withFailMessage(verify::output).isZero();
        assertThat(verify.output()).doesNotContain("sluice.service");
    }
}
