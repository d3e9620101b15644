package dev.sluice.server.proxy;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Child;
import dev.sluice.Programs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** A new WordPress site on its own MariaDB. Its one user is {@code ana}. */
final class WordPress implements AutoCloseable {
    private static final String CONFIG = """
            <?php
            define('DB_NAME', 'test');
            define('DB_USER', 'root');
            define('DB_PASSWORD', '');
            define('DB_HOST', '127.0.0.1:%d');
            define('DB_CHARSET', 'utf8mb4');
            define('WP_HOME', 'http://shop.example');
            define('WP_SITEURL', WP_HOME);
            define('DISABLE_WP_CRON', true);
            $table_prefix = 'wp_';
            $GLOBALS['wp_filter']['pre_http_request'][10][] = ['function' => fn() => new WP_Error('offline'), 'accepted_args' => 0];
            require_once ABSPATH . 'wp-settings.php';
            """;

    private static final String INSTALL = """
            define('WP_INSTALLING', true);
            function wp_new_blog_notification() {}
            require 'wp-load.php';
            require 'wp-admin/includes/upgrade.php';
            wp_install('Shop', 'ana', 'ana@shop.example', false, '', '%s');
            """;

    final int port = Child.freePort();

    private final Child database;
    private final Child server;

    WordPress(Path folder) throws IOException {
        String php = Programs.require("php", "php-cli php-mysql");
        String mariadb = Programs.require("mariadbd", "mariadb-server");
        String sources = Programs.directory("/usr/share/wordpress", "wordpress");
        int databasePort = Child.freePort();
        String data = "--datadir=" + folder.resolve("data");
        String user = "--user=" + System.getProperty("user.name");
        Path site = folder.resolve("site");

        complete(folder, "mariadb-install-db", "--no-defaults", data, user, "--skip-name-resolve");
        database = new Child(
                        mariadb,
                        "--no-defaults",
                        data,
                        user,
                        "--skip-grant-tables",
                        "--bind-address=127.0.0.1",
                        "--port=" + databasePort,
                        "--socket=" + folder.resolve("socket"))
                .awaitPort(databasePort);
        complete(folder, "cp", "-rL", sources, site.toString());
        Files.writeString(site.resolve("wp-config.php"), CONFIG.formatted(databasePort));
        complete(site, php, "-r", INSTALL.formatted(Django.PASSWORD));
        server = new Child(php, "-d", "opcache.enable_cli=1", "-S", "127.0.0.1:" + port, "-t", site.toString())
                .awaitPort(port);
    }

    private static void complete(Path folder, String... command) {
        try (Child child = new Child(new ProcessBuilder(command).directory(folder.toFile()))) {
            assertThat(child.exitCode()).withFailMessage(child::output).isZero();
        }
    }

    @Override
    public void close() {
        server.close();
        database.close();
    }
}
