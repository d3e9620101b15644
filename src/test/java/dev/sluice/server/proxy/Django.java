package dev.sluice.server.proxy;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Child;
import dev.sluice.Programs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.stream.Stream;

/** A new Django project with its admin site, which answers only to the name {@code shop.example}. */
final class Django implements AutoCloseable {
    static final String PASSWORD = "a-long-password";

    private final int port = Child.freePort();
    private final String python = Programs.python("django", "python3-django");
    private final Path folder;
    private final Child server;

    /** Its one user is {@code ana}. */
    Django(Path folder) throws IOException {
        this.folder = folder;
        complete("-m", "django", "startproject", "shop", ".");
        Files.writeString(
                folder.resolve("shop/settings.py"),
                // The usual hasher is slow on purpose.
                "ALLOWED_HOSTS = ['shop.example']\nPASSWORD_HASHERS = ['django.contrib.auth.hashers.MD5PasswordHasher']\n",
                StandardOpenOption.APPEND);
        complete("manage.py", "migrate");
        complete("manage.py", "createsuperuser", "--noinput", "--username=ana", "--email=ana@shop.example");
        server = start("manage.py", "runserver", "--noreload", "127.0.0.1:" + port)
                .awaitPort(port);
    }

    private Child start(String... arguments) {
        ProcessBuilder command = new ProcessBuilder(
                Stream.concat(Stream.of(python), Stream.of(arguments)).toList());
        command.environment().put("DJANGO_SUPERUSER_PASSWORD", PASSWORD);
        return new Child(command.directory(folder.toFile()));
    }

    private void complete(String... arguments) {
        try (Child command = start(arguments)) {
            assertThat(command.exitCode()).withFailMessage(command::output).isZero();
        }
    }

    int port() {
        return port;
    }

    String url() {
        return "http://127.0.0.1:" + port;
    }

    @Override
    public void close() {
        server.close();
    }
}
