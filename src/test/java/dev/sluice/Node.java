package dev.sluice;

import static io.restassured.RestAssured.given;

import io.restassured.specification.RequestSpecification;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assumptions;

/** The packaged program, running: the native executable if the build made one, else the jar. */
public final class Node implements AutoCloseable {
    private final int port = Child.freePort();
    private final Child child;

    /** Each setting is {@code name=value}, or an option such as {@code -Xmx256m}. */
    public Node(String... settings) {
        this(Map.of(), settings);
    }

    public Node(Map<String, String> environment, String... settings) {
        this(List.of(), environment, settings);
    }

    /** {@code wrapper} is a command that runs the program, which follows as its arguments. */
    public Node(List<String> wrapper, Map<String, String> environment, String... settings) {
        this(
                options -> Stream.concat(wrapper.stream(), program(ClassArchive.addTo(options)).stream())
                        .toList(),
                environment,
                settings);
    }

    /** A node of the previous release, on the JVM. */
    public static Node previous(String... settings) {
        return new Node(options -> onJvm(options, PreviousRelease.jar()), Map.of(), settings);
    }

    private Node(UnaryOperator<List<String>> command, Map<String, String> environment, String... settings) {
        Stream<String> options = Stream.concat(
                        Stream.of("quarkus.http.host=127.0.0.1", "quarkus.http.port=" + port), Stream.of(settings))
                .map(setting -> setting.startsWith("-") ? setting : "-D" + setting);
        ProcessBuilder builder = new ProcessBuilder(command.apply(options.toList()));
        builder.environment()
                .put(
                        "XDG_STATE_HOME",
                        Path.of("target", "state", UUID.randomUUID().toString())
                                .toAbsolutePath()
                                .toString());
        builder.environment().putAll(environment);
        child = new Child(builder);
    }

    /** The option for a heap that holds as many rules and counters as one of this size does on the JVM. */
    public static String heap(int megabytes) {
        return "-Xmx" + (System.getProperty("native.image.path") == null ? megabytes : megabytes * 4 / 3) + "m";
    }

    /** The command line that runs the program with these options. Arguments may follow. */
    public static List<String> program(List<String> options) {
        String executable = System.getProperty("native.image.path");
        return executable == null
                ? onJvm(options, Path.of("target/quarkus-app/quarkus-run.jar"))
                : new ArrayList<>(
                        Stream.concat(Stream.of(executable), options.stream()).toList());
    }

    private static List<String> onJvm(List<String> options, Path jar) {
        List<String> command = new ArrayList<>(
                List.of(Path.of(System.getProperty("java.home"), "bin", "java").toString(), "-XX:TieredStopAtLevel=1"));
        command.addAll(options);
        command.addAll(List.of("-jar", jar.toString()));
        return command;
    }

    /** The setting for a new rules file with this text. */
    public static String rules(String yaml) {
        try {
            Path file = Files.writeString(Files.createTempFile("sluice-rules", ".yaml"), yaml);
            file.toFile().deleteOnExit();
            return "sluice.rules=" + file;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public Node ready() {
        child.awaitPort(port);
        Child.eventually(() -> get("/q/health/ready").status() == 200);
        return this;
    }

    /** Waits until the shared store decides, which it may not do in time while both are starting. */
    public Node sharing() {
        ready();
        Child.eventually(() -> {
            double alone = metric("sluice_store_fallback_decisions_total");
            Wire.post(port, "/v1/check", "{\"mode\": \"peek\"}");
            return metric("sluice_store_fallback") == 0 && metric("sluice_store_fallback_decisions_total") == alone;
        });
        return this;
    }

    public RequestSpecification http() {
        return given().baseUri("http://127.0.0.1").port(port);
    }

    public Wire.Answer get(String target, String... headers) {
        return Wire.get(port, target, headers);
    }

    public int data(String client) {
        return get("/data", "X-Client-Id: " + client).status();
    }

    /** The value of the first series with this name, and with these first labels if any are given. */
    public double metric(String series) {
        String line = get("/q/metrics")
                .body()
                .lines()
                .filter(Pattern.compile("^" + Pattern.quote(series) + "(?!\\w)").asPredicate())
                .findFirst()
                .orElseThrow();
        return Double.parseDouble(line.substring(line.lastIndexOf(' ')).replace("Inf", "Infinity"));
    }

    /** The most memory that the process has had resident. */
    public long peakMegabytes() {
        try {
            Matcher peak = Pattern.compile("VmHWM:\\s+(\\d+)")
                    .matcher(Files.readString(Path.of("/proc/" + child.pid() + "/status")));
            return peak.results()
                    .mapToLong(kilobytes -> Long.parseLong(kilobytes.group(1)) >> 10)
                    .findFirst()
                    .orElseThrow();
        } catch (IOException e) {
            return Assumptions.abort("Run this test on Linux, whose /proc tells a process's memory");
        }
    }

    /** Ends the process with a signal such as TERM or KILL, and waits until it has gone. */
    public void stop(String signal) {
        child.signal(signal);
        child.exitCode();
    }

    /** The answer of {@code /v1/check}. Single quotes in the body stand for double ones. */
    public JsonObject check(String body) {
        return new JsonObject(
                Wire.post(port, "/v1/check", body.replace('\'', '"')).body());
    }

    public long remaining(String body) {
        return check(body.replace("{", "{'mode': 'peek', "))
                .getJsonArray("limits")
                .getJsonObject(0)
                .getLong("remaining");
    }

    public int port() {
        return port;
    }

    public Child child() {
        return child;
    }

    @Override
    public void close() {
        child.close();
    }
}
