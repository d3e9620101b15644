package dev.sluice.server.cli;

import dev.sluice.rules.RuleSet;
import dev.sluice.rules.Warning;
import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.rules.identity.Credentials;
import dev.sluice.support.text.Words;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.io.File;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@RegisterForReflection
@Command(name = "validate", description = "Check a rules file. Exits 0, or 1 with every mistake as file:line: cause.")
@SuppressWarnings("NullAway.Init") // picocli fills the fields.
final class Validate implements Callable<Integer> {
    @Spec
    CommandSpec command;

    @Parameters(paramLabel = "FILE", description = "The rules, in YAML or JSON.")
    File file;

    @Override
    public Integer call() {
        RuleSet loaded = RuleSetReader.load(file.toPath());
        loaded.warnings().forEach(warning -> command.commandLine().getErr().println(warning.text()));
        Credentials.checkKeyFile(loaded);
        if (loaded.warnings().stream().anyMatch(Warning::typo)) {
            return 1;
        }
        int rules = loaded.rules().size();
        command.commandLine()
                .getOut()
                .println(Words.printable(file.toString()) + ": valid, " + rules + (rules == 1 ? " rule" : " rules"));
        return 0;
    }
}
