package dev.sluice.cli;

import static java.util.Objects.requireNonNull;

import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.util.BadInputException;
import dev.sluice.util.Words;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.io.File;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@RegisterForReflection
@Command(name = "replay", sortOptions = false, description = "Show what the rules would have done to logged traffic.")
@SuppressWarnings("NullAway.Init") // picocli fills the fields.
final class Replay implements Callable<Integer> {
    @Spec
    CommandSpec command;

    @Option(names = "--rules", required = true, paramLabel = "FILE", description = "The rules, in YAML or JSON.")
    File rulesFile;

    @Option(names = "--region", paramLabel = "NAME", description = "The region of the node that is imitated.")
    @Nullable
    String region;

    @Option(names = "--json", description = "Print the totals as JSON instead of a table.")
    boolean json;

    @Option(names = "--decisions", description = "Print one JSON line a request, in time order.")
    boolean decisions;

    @Parameters(
            arity = "1..*",
            paramLabel = "LOG",
            description =
                    "Common or Combined Log Format, or JSON Lines. A name that ends in .gz is unpacked, and - is standard input.")
    List<String> logs;

    @Override
    @SuppressWarnings("SystemConsoleNull") // Only JDK 22 to 24 claim a console that is not there.
    public Integer call() {
        if (json && decisions) {
            throw new ParameterException(command.commandLine(), "Choose either --json or --decisions");
        }
        PrintWriter out = command.commandLine().getOut();
        PrintWriter err = command.commandLine().getErr();
        Progress progress = new Progress(err, System.console() != null && !decisions);
        Playback playback = new Playback(RuleSetReader.load(rulesFile.toPath()), region, decisions ? out : null);
        LogReader reader = new LogReader();
        try (TimeOrder lines = new TimeOrder(Math.min(Runtime.getRuntime().maxMemory() / 8, 64 << 20))) {
            for (String log : logs) {
                reader.read(log, line -> {
                    lines.add(line);
                    progress.step("Read");
                });
            }
            lines.forEach(line -> {
                try {
                    playback.play(line);
                } catch (BadInputException e) {
                    reader.skip(line.number(), e.getMessage());
                }
                progress.step("Replayed");
            });
        } catch (UncheckedIOException e) {
            throw new BadInputException(
                    "Cannot sort in the temporary folder: " + Words.of(requireNonNull(e.getCause())));
        } finally {
            progress.end();
        }
        Report report = playback.finish(reader.skipped());
        reader.reportSkipped(err);
        if (!decisions) {
            out.println(json ? report.json() : report.table());
        }
        return report.requests() == 0 && reader.skipped() > 0 ? 1 : 0;
    }
}
