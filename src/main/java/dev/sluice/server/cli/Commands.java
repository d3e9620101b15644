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
import java.util.logging.Level;
import java.util.logging.Logger;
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
        description = "An exact rate limiter. With no command it serves HTTP; settings come from the environment, such"
                + " as SLUICE_RULES=rules.yaml and QUARKUS_HTTP_PORT=8080.",
        versionProvider = Commands.Version.class,
        subcommands = {Validate.class, Explain.class, Replay.class})
public final class Commands {
    private static final Logger SERVICE_WARNINGS = Logger.getLogger(Statistics.class.getName());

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

    /** Runs a command on the process's own streams, and returns its exit code. */
    public static int run(String... args) {
        // The report tells of counters without room, so the service's warning would only repeat it.
        SERVICE_WARNINGS.setLevel(Level.SEVERE);
        return run(writer(FileDescriptor.out), writer(FileDescriptor.err), args);
    }

    static int run(PrintWriter out, PrintWriter err, String... args) {
        try {
            return new CommandLine(new Commands())
                    .setOut(out)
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
