package dev.sluice.server.cli;

import dev.sluice.rules.RuleSet;
import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.server.cli.replay.EvenSpread;
import dev.sluice.server.cli.replay.Playback;
import dev.sluice.server.cli.replay.Report;
import dev.sluice.server.cli.replay.Totals;
import dev.sluice.support.io.Heap;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.io.File;
import java.io.PrintWriter;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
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

    @Mixin
    Logs logs;

    @Override
    public Integer call() {
        if (json && decisions) {
            throw new ParameterException(command.commandLine(), "Choose either --json or --decisions");
        }
        PrintWriter out = command.commandLine().getOut();
        PrintWriter err = command.commandLine().getErr();

        RuleSet rules = RuleSetReader.load(rulesFile.toPath());
        rules.warnings().forEach(warning -> err.println(warning.text()));
        boolean twice = !decisions && EvenSpread.matters(rules);
        long bytesEach = Heap.usableBytes() * 2 / 3 / (twice ? 2 : 1);
        Playback playback = new Playback(rules, region, bytesEach, decisions ? out : null);
        EvenSpread spread = twice ? new EvenSpread(new Playback(rules, region, bytesEach, null)) : null;
        long skipped = logs.read(
                rules,
                err,
                decisions,
                log -> log.accept((request, line) -> {
                    playback.play(request, line.timeMicros(), line.number());
                    if (spread != null) {
                        spread.play(request, line);
                    }
                }));
        Totals totals = playback.finish();
        Report report = new Report(totals, spread == null ? null : spread.finish(), skipped);

        if (!decisions) {
            out.println(json ? report.json() : report.table());
        }
        return totals.requests() == 0 && skipped > 0 ? 1 : 0;
    }
}
