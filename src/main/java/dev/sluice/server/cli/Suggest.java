package dev.sluice.server.cli;

import dev.sluice.rules.file.CodeRule;
import dev.sluice.server.cli.replay.Playback;
import dev.sluice.server.cli.replay.Suggestion;
import dev.sluice.support.io.Heap;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

@RegisterForReflection
@Command(name = "suggest", description = "Print a rules file with limits that fit logged traffic.")
@SuppressWarnings("NullAway.Init") // picocli fills the fields.
final class Suggest implements Callable<Integer> {
    @Spec
    CommandSpec command;

    @Mixin
    Logs logs;

    @Override
    public Integer call() {
        StringBuilder file = new StringBuilder();
        logs.read(
                CodeRule.BUILT_IN.alone(),
                command.commandLine().getErr(),
                false,
                log -> file.append(Suggestion.of(rules -> {
                    Playback playback = new Playback(rules, null, Heap.usableBytes() * 2 / 3, null);
                    log.accept((request, line) -> playback.play(request, line.timeMicros(), line.number()));
                    return playback.finish();
                })));
        command.commandLine().getOut().print(file);
        return 0;
    }
}
