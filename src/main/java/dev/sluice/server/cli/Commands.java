package dev.sluice.server.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.engine.stats.Statistics;
import dev.sluice.rules.file.InvalidRulesException;
import dev.sluice.server.cli.replay.Playback;
import dev.sluice.support.io.Resources;
import dev.sluice.support.text.BadInputException;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.logging.Level;
import java.util.logging.Logger;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.IVersionProvider;
import picocli.CommandLine.Option;
import picocli.CommandLine.ScopeType;

/** The command line. */
@RegisterForReflection
@Command(
        name = "sluice",
        synopsisSubcommandLabel = "[COMMAND]",
        sortOptions = false,
        description = "An exact rate limiter. With no command, it serves.",
        versionProvider = Commands.Version.class,
        subcommands = {Validate.class, Explain.class, Replay.class, Suggest.class})
public final class Commands implements Callable<Integer> {
    /** What {@link #run} returns if the service is to start. */
    public static final int SERVE = -1;

    private static final Logger SERVICE_WARNINGS = Logger.getLogger(Statistics.class.getName());

    @Option(names = "--upstream", paramLabel = "URL", description = "The backend to protect. It may be repeated.")
    List<String> upstreams = new ArrayList<>();

    @Option(
            names = "--limit",
            paramLabel = "LIMIT",
            description =
                    "A limit for each client, such as 100/minute, or auto to keep the backend from overload. It may be repeated.")
    List<String> limits = new ArrayList<>();

    @Option(names = "--rules", paramLabel = "FILE", description = "A rules file, in place of --limit.")
    String rules = "";

    @Option(names = "--redis", paramLabel = "URI", description = "The Redis through which nodes share their limits.")
    String redis = "";

    @Option(
            names = "--proxy-port",
            paramLabel = "PORT",
            description = "The port for the backend's clients. The default is 8000.")
    @Nullable
    Integer proxyPort;

    @Option(
            names = "--port",
            paramLabel = "PORT",
            description = "The port of Sluice's own routes. The default is 8080.")
    @Nullable
    Integer port;

    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            scope = ScopeType.INHERIT,
            description = "Show this help.")
    boolean help;

    @Option(names = "--version", versionHelp = true, description = "Show the version.")
    boolean version;

    @RegisterForReflection
    static final class Version implements IVersionProvider {
        @Override
        public String[] getVersion() {
            return new String[] {Resources.text("/version.txt").strip()};
        }
    }

    /** Copies the options to system properties, so that they override the same settings from any other source. */
    @Override
    public Integer call() {
        if (Stream.of(port, proxyPort).anyMatch(number -> number != null && (number < 0 || number > 65_535))) {
            throw new BadInputException("A port must be from 0 to 65535");
        } else if (!rules.isEmpty() && !limits.isEmpty()) {
            throw new BadInputException("Give either --rules or --limit, because the file has its own limits");
        }
        Map.of(
                        "sluice.upstream", String.join(",", upstreams),
                        "sluice.limit", String.join(",", limits),
                        "sluice.rules", rules,
                        "quarkus.redis.hosts", redis,
                        "sluice.proxy-port", Objects.toString(proxyPort, ""),
                        "quarkus.http.port", Objects.toString(port, ""))
                .entrySet()
                .stream()
                .filter(setting -> !setting.getValue().isEmpty())
                .forEach(setting -> System.setProperty(setting.getKey(), setting.getValue()));
        return SERVE;
    }

    /** Runs a command on the process's own streams, and returns its exit code or {@link #SERVE}. The help lists the {@code settings}. */
    public static int run(List<String> settings, String... args) {
        // Silence the service's warning about a lack of room for counters, because the command's report already says
        // so.
        SERVICE_WARNINGS.setLevel(Level.SEVERE);
        int code = run(settings, writer(FileDescriptor.out), writer(FileDescriptor.err), args);
        SERVICE_WARNINGS.setLevel(null);
        return code;
    }

    static int run(List<String> settings, PrintWriter out, PrintWriter err, String... args) {
        CommandLine commands = new CommandLine(new Commands());
        commands.getCommandSpec()
                .usageMessage()
                .footerHeading(
                        "%nSettings, which docs/reference/settings.md describes. Give one as a variable,%nsuch as SLUICE_MAX_MEMORY=64M for sluice.max-memory.%n")
                .footer(settings.stream()
                        .map(name -> "  " + name.replace("*", "<name>"))
                        .toArray(String[]::new));
        try {
            return commands.setOut(out)
                    .setErr(err)
                    .setExpandAtFiles(false)
                    .setExecutionExceptionHandler((failure, command, parsed) -> {
                        if (!(failure instanceof BadInputException
                                || failure instanceof InvalidRulesException
                                || failure instanceof Playback.OutOfRoomException)) {
                            throw failure;
                        }
                        err.println(failure.getMessage());
                        return 1;
                    })
                    .execute(args);
        } finally {
            out.flush();
            err.flush();
        }
    }

    private static PrintWriter writer(FileDescriptor stream) {
        return new PrintWriter(new FileOutputStream(stream), false, UTF_8);
    }
}
