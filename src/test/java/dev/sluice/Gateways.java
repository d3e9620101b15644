package dev.sluice;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Starts real gateways, with all their files in one folder. */
public final class Gateways {
    private Gateways() {}

    /** {@code sites} goes into the http context. */
    public static Child nginx(Path folder, String sites) throws IOException {
        String program = Programs.require("nginx", "nginx");
        String temporary = Stream.of("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
                .map(kind -> kind + "_temp_path " + folder + ";")
                .collect(Collectors.joining());
        Path conf = Files.writeString(
                folder.resolve("nginx.conf"),
                "daemon off; master_process off; pid " + folder + "/pid; events {} http { access_log off; " + temporary
                        + "\n" + sites + "}");
        return new Child(program, "-e", "stderr", "-c", conf.toString());
    }

    public static Child caddy(Path folder, String sites, Map<String, String> environment) throws IOException {
        Path conf = Files.writeString(
                folder.resolve("Caddyfile"), "{\n admin off\n auto_https off\n default_bind 127.0.0.1\n}\n" + sites);
        ProcessBuilder caddy =
                new ProcessBuilder(Programs.require("caddy", "caddy"), "run", "--config", conf.toString());
        caddy.environment().putAll(Map.of("XDG_CONFIG_HOME", folder.toString(), "XDG_DATA_HOME", folder.toString()));
        caddy.environment().putAll(environment);
        return new Child(caddy);
    }
}
