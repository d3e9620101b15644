package dev.sluice.cli;

import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.util.Words;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.io.File;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@RegisterForReflection
@Command(name = "validate", description = "Check a rules file. Exits 0, or 1 with every mistake as file:line: cause.")
@SuppressWarnings("NullAway.Init") // picocli fills the fields.
final class Validate implements Runnable {
    @Spec
    CommandSpec command;

    @Parameters(paramLabel = "FILE", description = "The rules, in YAML or JSON.")
    File file;

    @Override
    public void run() {
        int rules = RuleSetReader.load(file.toPath()).rules().size();
        command.commandLine()
                .getOut()
                .println(Words.printable(file.toString()) + ": valid, " + rules + (rules == 1 ? " rule" : " rules"));
    }
}
