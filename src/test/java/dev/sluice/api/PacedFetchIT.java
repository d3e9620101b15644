package dev.sluice.api;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import dev.sluice.Browser;
import dev.sluice.Child;
import dev.sluice.Node;
import dev.sluice.Programs;
import dev.sluice.StartsServers;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs the JavaScript package's own tests, and then uses the packed package against a real Sluice. */
class PacedFetchIT extends StartsServers {
    private static final String THIRTY_CALLS = """
            (async ({pacedFetch}, url) => {
              const paced = pacedFetch();
              const began = performance.now();
              const responses = await Promise.all(Array.from({length: 30}, () => paced(url)));
              return `${responses.filter(response => response.ok).length} succeeded in ${Math.round(performance.now() - began)} ms`;
            })""";

    @TempDir
    Path folder;

    private static String output(Path directory, String... command) {
        try (Child child = new Child(new ProcessBuilder(command).directory(directory.toFile()))) {
            assertThat(child.exitCode()).withFailMessage(child::output).isZero();
            return child.output();
        }
    }

    private Path install() throws IOException {
        String npm = Programs.require("npm", "npm");
        Files.writeString(folder.resolve("package.json"), "{}");
        String packed = output(
                        folder,
                        npm,
                        "pack",
                        "--silent",
                        Path.of("src/main/js").toAbsolutePath().toString())
                .strip();
        output(folder, npm, "install", "--offline", "--no-audit", "--no-fund", "./" + packed);
        return folder.resolve("node_modules/sluice-paced-fetch");
    }

    private Node sluice(String... settings) {
        String rules = Node.rules("{cors: {origins: ['http://127.0.0.1:*']}, rules: [{name: r, limits: 10/2s}]}");
        return run(new Node(Stream.concat(Stream.of(rules), Stream.of(settings)).toArray(String[]::new)))
                .ready();
    }

    private static void assertPaced(String result, Node sluice) {
        System.out.println(result);
        assertThat(result).startsWith("30 succeeded");
        assertThat(sluice.metric("sluice_decisions_total{outcome=\"refused\",rule=\"r\""))
                .isLessThanOrEqualTo(2);
    }

    @Test
    void itsOwnTestsPass() {
        assertThat(output(
                        Path.of("."), Programs.require("node", "nodejs"), "--test", "src/test/js/paced-fetch.test.mjs"))
                .contains("fail 0");
    }

    @ParameterizedTest
    @ValueSource(strings = {"draft-12", "draft-11", "legacy"})
    void inNode(String dialect) throws IOException {
        assertThat(install().resolve("index.d.ts")).exists();
        Node sluice = sluice("sluice.headers=" + dialect);
        String script = "console.log(await " + THIRTY_CALLS + "(await import('sluice-paced-fetch'), 'http://127.0.0.1:"
                + sluice.port() + "/data'))";
        assertPaced(
                output(
                        folder,
                        Programs.require("node", "nodejs"),
                        "--no-warnings",
                        "--input-type=module",
                        "-e",
                        script),
                sluice);
    }

    @Test
    void inChromiumFromAnotherOrigin() throws IOException {
        Path installed = install();
        HttpServer site = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        site.createContext("/", exchange -> {
            Path file = installed.resolve(exchange.getRequestURI().getPath().substring(1));
            boolean script = Files.isRegularFile(file);
            exchange.getResponseHeaders().set("Content-Type", script ? "text/javascript" : "text/html");
            exchange.sendResponseHeaders(200, 0);
            exchange.getResponseBody().write(script ? Files.readAllBytes(file) : "<title>App</title>".getBytes(UTF_8));
            exchange.close();
        });
        site.start();
        run(() -> site.stop(0));
        Node sluice = sluice();
        Browser browser = run(new Browser());
        browser.open("http://127.0.0.1:" + site.getAddress().getPort() + "/");
        assertPaced(
                browser.evaluate("import('/index.js').then(module => " + THIRTY_CALLS + "(module, 'http://127.0.0.1:"
                        + sluice.port() + "/data'))"),
                sluice);
    }

    @Test
    void realExpressAndFastifyRefuseNothing() {
        Child servers = run(Programs.nodeScript("limited-servers.mjs"));
        assertThat(servers.exitCode()).withFailMessage(servers::output).isZero();
        assertThat(servers.output().lines()).hasSize(6).allMatch(line -> line.endsWith(": 200"));
    }

    @Test
    void sluiceWithCostsRefusesNothing() {
        Node sluice = run(new Node(Node.rules("""
                rules:
                  - {name: warm-up, match: {client: warm-up}, limits: 1/h}
                  - {name: sliding, match: {client: sliding}, cost: 2, limits: 10/2s}
                  - {name: uneven, match: {client: uneven}, cost: 6, limits: 20/s}
                  - {name: fixed, match: {client: fixed}, cost: 3, limits: 10/s, algorithm: fixed-window}
                  - {name: bucket, match: {client: bucket}, cost: 4, limits: 10/s, algorithm: token-bucket}
                """))).ready();
        String script = """
                import {pacedFetch} from './src/main/js/index.js';
                // If a first answer takes over a second, a lane sends another request before it knows the cost.
                await (await fetch(process.argv[1], {headers: {'X-Client-Id': 'warm-up'}})).text();
                await Promise.all(['sliding', 'uneven', 'fixed', 'bucket'].map(async client => {
                  const paced = pacedFetch({retries: 0});
                  const calls = Array.from({length: 10}, () => paced(process.argv[1], {headers: {'X-Client-Id': client}}));
                  console.log(`${client}: ${[...new Set((await Promise.all(calls)).map(response => response.status))]}`);
                }));""";
        assertThat(output(
                                Path.of("."),
                                Programs.require("node", "nodejs"),
                                "--no-warnings",
                                "--input-type=module",
                                "-e",
                                script,
                                "http://127.0.0.1:" + sluice.port() + "/data")
                        .lines())
                .hasSize(4)
                .allMatch(line -> line.endsWith(": 200"));
    }
}
