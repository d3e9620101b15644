package dev.sluice.server.cli;

import static java.util.Objects.requireNonNull;

import dev.sluice.rules.RuleSet;
import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.rules.request.AddressRanges;
import dev.sluice.rules.request.Request;
import dev.sluice.rules.request.TrustedProxies;
import dev.sluice.server.cli.log.LogLine;
import dev.sluice.server.cli.log.LogReader;
import dev.sluice.server.cli.log.TimeOrder;
import dev.sluice.server.cli.replay.EvenSpread;
import dev.sluice.server.cli.replay.Playback;
import dev.sluice.server.cli.replay.Report;
import dev.sluice.server.cli.replay.Totals;
import dev.sluice.support.io.Heap;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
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

    @Option(
            names = "--trusted-proxies",
            paramLabel = "RANGES",
            description =
                    "The addresses to pass over in a list of forwarded ones. The default is loopback and the private ranges.")
    String trustedProxies = AddressRanges.PRIVATE;

    @Option(names = "--json", description = "Print the totals as JSON instead of a table.")
    boolean json;

    @Option(names = "--decisions", description = "Print one JSON line a request, in time order.")
    boolean decisions;

    @Parameters(
            arity = "1..*",
            paramLabel = "LOG",
            description =
                    "A log of nginx, Apache, Caddy, Traefik, HAProxy, Envoy or an AWS load balancer, or JSON Lines. A name that ends in .gz is unpacked, and - is standard input.")
    List<String> logs;

    @Override
    @SuppressWarnings("SystemConsoleNull") // Only JDK 22 to 24 return a console when there is no terminal.
    public Integer call() {
        if (json && decisions) {
            throw new ParameterException(command.commandLine(), "Choose either --json or --decisions");
        }
        PrintWriter out = command.commandLine().getOut();
        PrintWriter err = command.commandLine().getErr();
        Progress progress = new Progress(err, System.console() != null && !decisions);
        RuleSet rules = RuleSetReader.load(rulesFile.toPath());
        rules.warnings().forEach(warning -> err.println(warning.text()));
        boolean twice = !decisions && EvenSpread.matters(rules);
        long bytesEach = Heap.usableBytes() * 2 / 3 / (twice ? 2 : 1);
        Playback playback = new Playback(rules, region, bytesEach, decisions ? out : null);
        EvenSpread spread = twice ? new EvenSpread(new Playback(rules, region, bytesEach, null)) : null;
        LogReader reader = new LogReader(
                new TrustedProxies(new AddressRanges(List.of(trustedProxies.split(",", -1)))), rules.attributes());
        try (TimeOrder lines = new TimeOrder(Math.min(Heap.usableBytes() / 8, 64 << 20))) {
            for (String log : logs) {
                reader.read(log, line -> {
                    lines.add(line);
                    progress.step("Read");
                });
            }
            lines.forEach(line -> {
                try {
                    Request logged = line.request(rules.attributes());
                    Request request = logged.with(
                            Playback.STATUS,
                            rules.needsOutcomes() || logged.get(LogLine.ENDING) != null ? line.status() : null);
                    playback.play(request, line.timeMicros(), line.number());
                    if (spread != null) {
                        spread.play(request, line);
                    }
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
        Totals totals = playback.finish();
        Report report = new Report(totals, spread == null ? null : spread.finish(), reader.skipped());
        reader.reportSkipped(err);
        if (!decisions) {
            out.println(json ? report.json() : report.table());
        }
        return totals.requests() == 0 && reader.skipped() > 0 ? 1 : 0;
    }
}
